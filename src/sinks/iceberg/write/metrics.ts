import { stat } from "node:fs/promises";
import type { Session } from "../../../engine/session.ts";
import { literalPath, type Sql, textList } from "../../../engine/sql.ts";
import { groupBy } from "../../../model/lists.ts";
import type { ColumnMetrics, ContentFile } from "../format/manifest.ts";
import type { Field } from "../format/metadata.ts";
import { engineType, idsOf } from "../format/types.ts";
import { parseValue, rangeOf, toBytes, type Value, valueText } from "../format/values.ts";

/** Characters or bytes, as other writers keep by default. */
const BOUND_LENGTH = 16;

type Measured = Pick<ContentFile, "records" | "bytes" | "columns" | "splitOffsets">;

/** One column of one row group. */
interface Chunk {
  path: string;
  column: number;
  rows: number;
  offset: bigint;
  bytes: bigint;
  values: bigint;
  nulls: bigint | undefined;
  bounds: (string | null)[];
}

/** The least sequence of `BOUND_LENGTH` units that is above all that start like this one. */
function raised(units: number[], canRise: (unit: number) => boolean): number[] | undefined {
  const last = units.slice(0, BOUND_LENGTH).findLastIndex(canRise);
  return last < 0 ? undefined : [...units.slice(0, last), (units[last] ?? 0) + 1];
}

function shortened(
  [lower, upper]: [Value, Value],
  type: string,
): Pick<ColumnMetrics, "lower" | "upper"> {
  const [low, high] = [toBytes(lower, type), toBytes(upper, type)];
  if (type !== "string" && type !== "binary") return { lower: low, upper: high };
  const isText = type === "string";
  const unitsOf = (bytes: Buffer) =>
    isText ? Array.from(bytes.toString(), (char) => char.codePointAt(0) ?? 0) : [...bytes];
  const bytesOf = (units: number[]) =>
    isText ? Buffer.from(String.fromCodePoint(...units)) : Buffer.from(units);
  const canRise = (unit: number) => (isText ? unit !== 0xd7ff && unit < 0x10ffff : unit < 0xff);
  const units = unitsOf(high);
  const above = units.length > BOUND_LENGTH ? raised(units, canRise) : units;
  return { lower: bytesOf(unitsOf(low).slice(0, BOUND_LENGTH)), upper: above && bytesOf(above) };
}

function metricsOf({ type }: Field, chunks: Chunk[]): ColumnMetrics {
  const sum = (amount: (chunk: Chunk) => bigint) =>
    chunks.reduce((total, it) => total + amount(it), 0n);
  const bytes = sum((chunk) => chunk.bytes);
  // The counts and bounds of a list's elements say nothing of its rows.
  if (typeof type !== "string") return { bytes };
  const isCounted = chunks.every(({ nulls }) => nulls !== undefined);
  const texts = chunks
    .filter(({ nulls, values }) => nulls !== values)
    .flatMap(({ bounds }) => bounds);
  // DuckDB gives no bounds beside a NaN. Engines order UUIDs in different ways.
  const isBounded = texts.every((text) => text !== null) && type !== "uuid";
  const range = isBounded ? rangeOf(texts.map((text) => parseValue(text ?? "", type))) : undefined;
  return {
    bytes,
    values: sum((chunk) => chunk.values),
    nulls: isCounted ? sum((chunk) => chunk.nulls ?? 0n) : undefined,
    ...(range && shortened(range, type)),
  };
}

function boundText(statistic: Sql, fields: Field[]): Sql {
  const cases = [...groupBy(fields.entries(), ([, { type }]) => type)].flatMap(([type, group]) =>
    typeof type === "string"
      ? `when column_id in (${group.map(([index]) => index).join(", ")}) then ${valueText(`try_cast(${statistic} as ${engineType(type)})`, type)}`
      : [],
  );
  return `case when false then '' ${cases.join(" ")} end`;
}

/** What a manifest says of each file, from its footer. The files have exactly these fields. */
export async function measure(db: Session, paths: string[], fields: Field[]): Promise<Measured[]> {
  if (paths.length === 0) return [];
  const rows = await db.texts(
    `select file_name, column_id, row_group_num_rows, least(dictionary_page_offset, data_page_offset),
       total_compressed_size, num_values, stats_null_count,
       ${boundText("stats_min_value", fields)}, ${boundText("stats_max_value", fields)}
     from parquet_metadata(${textList(paths.map(literalPath))}) order by row_group_id`,
  );
  const chunks = rows.map(
    ([path, column, count, offset, bytes, values, nulls, ...bounds]): Chunk => ({
      path: path ?? "",
      column: Number(column),
      rows: Number(count),
      offset: BigInt(offset ?? 0),
      bytes: BigInt(bytes ?? 0),
      values: BigInt(values ?? 0),
      nulls: nulls ? BigInt(nulls) : undefined,
      bounds,
    }),
  );
  const byFile = groupBy(chunks, ({ path }) => path);
  return Promise.all(
    paths.map(async (path) => {
      const byColumn = groupBy(byFile.get(path) ?? [], ({ column }) => column);
      const rowGroups = byColumn.get(0) ?? [];
      return {
        records: rowGroups.reduce((sum, group) => sum + group.rows, 0),
        bytes: (await stat(path)).size,
        splitOffsets: rowGroups.map(({ offset }) => offset),
        columns: new Map(
          fields.map((field, index) => [
            idsOf(field).at(-1) ?? field.id,
            metricsOf(field, byColumn.get(index) ?? []),
          ]),
        ),
      };
    }),
  );
}
