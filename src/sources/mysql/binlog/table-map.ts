import type { TableName } from "../../../model/dataset.ts";
import { BINARY_COLLATION, type MysqlColumn, typeNameOf } from "../types.ts";
import { Fields } from "./fields.ts";

/** A column as it was when the rows that follow were written. */
export interface LoggedColumn extends MysqlColumn {
  code: number;
  /** The bytes of the longest string, of a blob's length or of an ENUM or SET; or the digits of a second. */
  size: number;
  collation?: number;
  labels?: Buffer[];
}

export interface TableMap {
  /** What row events call the table, until the transaction ends. */
  id: number;
  table: TableName;
  /** The undecoded columns. */
  layout: Buffer;
}

export function tableMapOf(body: Buffer): TableMap {
  const fields = new Fields(body);
  const id = fields.unsigned(6);
  const schema = fields.skip(2).counted().toString();
  const name = fields.skip(1).counted().toString();
  return { id, table: { schema, name }, layout: fields.skip(1).bytes() };
}

const NUMBERS = /int$|^(decimal|float|double)$/;
const NUMBERS_AND_YEARS = /int$|^(decimal|float|double|year)$/;
/** Before 8.0.22, a YEAR has no bit among the signs. */
const SIGNS_NO_YEAR = /^8\.0\.(1?\d|2[01])(?!\d)/;
const STRINGS = /^(char|varchar|text|vector)$/;
const SIZE_IN_ONE_BYTE = /^(float|double|text|json|geometry|vector|time|datetime|timestamp)$/;
/** These times are from before MySQL 5.6, and have no fraction. */
export const OLD_TIMES = [7, 11, 12];

function columnOf(logged: number, metadata: Fields): LoggedColumn {
  const name = typeNameOf(logged, false);
  let [code, size, precision, scale] = [logged, 0, 0, 0];
  if (name === "decimal") [precision, scale] = [metadata.unsigned(1), metadata.unsigned(1)];
  else if (name === "bit") precision = metadata.unsigned(1) + 8 * metadata.unsigned(1);
  else if (name === "varchar") size = metadata.unsigned(2);
  else if (name === "char") {
    // The first byte is the real type, with two bits of a long size flipped into it.
    const first = metadata.unsigned(1);
    code = first | 0x30;
    size = metadata.unsigned(1) | ((~first & 0x30) << 4);
  } else if (SIZE_IN_ONE_BYTE.test(name) && !OLD_TIMES.includes(code)) size = metadata.unsigned(1);
  return {
    name: "",
    code,
    size,
    type: { name: typeNameOf(code, false), isUnsigned: false, precision, scale },
  };
}

type Detail = (fields: Fields, columns: LoggedColumn[]) => void;

const signs: Detail = (fields, columns) => {
  const bits = fields.bytes();
  for (const [at, { type }] of columns.entries())
    type.isUnsigned = (bits.readUInt8(at >> 3) & (0x80 >> (at & 7))) !== 0;
};

const usualCollation: Detail = (fields, columns) => {
  const usual = fields.packed();
  const exceptions = new Map<number, number>();
  while (fields.hasMore) exceptions.set(fields.packed(), fields.packed());
  for (const [at, column] of columns.entries()) column.collation = exceptions.get(at) ?? usual;
};

const collations: Detail = (fields, columns) => {
  for (const column of columns) column.collation = fields.packed();
};

const names: Detail = (fields, columns) => {
  for (const column of columns) column.name = fields.counted().toString();
};

const labels: Detail = (fields, columns) => {
  for (const column of columns)
    column.labels = Array.from({ length: fields.packed() }, () => fields.counted());
};

/** The optional metadata by its code, and the types that each speaks of. */
const detailsOf = (version: string): Record<number, [Detail, RegExp]> => ({
  1: [signs, SIGNS_NO_YEAR.test(version) ? NUMBERS : NUMBERS_AND_YEARS],
  2: [usualCollation, STRINGS],
  3: [collations, STRINGS],
  4: [names, /./],
  5: [labels, /^set$/],
  6: [labels, /^enum$/],
  10: [usualCollation, /^(enum|set)$/],
  11: [collations, /^(enum|set)$/],
});

/** Undefined if the server left out their names. `version` is that of the server that logged them. */
export function columnsOf(layout: Buffer, version: string): LoggedColumn[] | undefined {
  const details = detailsOf(version);
  const fields = new Fields(layout);
  const [codes, metadata] = [fields.counted(), new Fields(fields.counted())];
  const columns = [...codes].map((code) => columnOf(code, metadata));
  fields.skip(Math.ceil(columns.length / 8));
  while (fields.hasMore) {
    const [detail, value] = [details[fields.unsigned(1)], fields.counted()];
    detail?.[0](
      new Fields(value),
      columns.filter(({ type }) => detail[1].test(type.name)),
    );
  }
  for (const { type, code, collation } of columns)
    type.name = typeNameOf(code, collation === BINARY_COLLATION);
  return columns.every(({ name }) => name) ? columns : undefined;
}
