import { unescape as decodePercents } from "node:querystring";
import type { Session } from "../engine/session.ts";
import { literalPath, quoteText, readParquet, type Sql } from "../engine/sql.ts";
import { messageOf, RowprintError } from "../model/errors.ts";
import { findColumn } from "../model/target.ts";
import { MAX_DECIMAL_DIGITS, parseType } from "../model/types.ts";
import type { ParquetBatch } from "../sources/batch.ts";
import type { Relation, TextField, TypedField } from "./field.ts";

export function typedField(name: string, nativeType: string, column: Sql): TypedField {
  const isNested = /^(STRUCT|MAP|UNION|VARIANT)|\]$/.test(nativeType);
  const own = parseType(nativeType);
  const type = own ?? (isNested ? "json" : "text");
  const value = own ? column : `cast(${isNested ? `to_json(${column})` : column} as ${type})`;
  return {
    kind: "typed",
    name,
    type,
    nativeType: nativeType.toLowerCase(),
    storedAsText: !own && !isNested,
    value,
    text: `cast(${value} as text)`,
  };
}

/** Writers of partitioned tables keep these values in the path alone, as in `year=2030/part.parquet`. */
function partitionFields(file: string): TextField[] {
  const values = [...file.matchAll(/([^/=]+)=([^/]*)\//g)].map(
    ([, name = "", value = ""]) => [decodePercents(name), decodePercents(value)] as const,
  );
  return [...new Map(values)].map(([name, value]) => ({
    kind: "text",
    name,
    text: value === "__HIVE_DEFAULT_PARTITION__" ? "null::text" : quoteText(value),
  }));
}

async function inspect(db: Session, { path, file }: ParquetBatch) {
  try {
    const columns = await db.describe(`from ${readParquet([path])}`);
    const schema = `parquet_schema(${quoteText(literalPath(path))})`;
    const tooWide = await db.text(
      `select name from ${schema} where precision > ${MAX_DECIMAL_DIGITS}`,
    );
    const legacyTimes = (await db.texts(`select name from ${schema} where type = 'INT96'`)).flat();
    return { columns, tooWide, legacyTimes };
  } catch (cause) {
    const detail = messageOf(cause).split("\n")[0];
    throw new RowprintError("bad_data", `${file} cannot be read as Parquet: ${detail}`, {
      hint: "Check that the file is whole, or set source.options.format.",
      cause,
    });
  }
}

export async function parquetRelation(db: Session, batch: ParquetBatch): Promise<Relation> {
  const { columns, tooWide, legacyTimes } = await inspect(db, batch);
  if (tooWide !== null) {
    throw new RowprintError(
      "bad_data",
      `Column ${tooWide} of ${batch.file} is a decimal of more than ${MAX_DECIMAL_DIGITS} digits, and would be rounded`,
      { hint: "Write that column as text." },
    );
  }
  const fields = columns.map(({ name, nativeType }, index) =>
    typedField(name, nativeType, `f${index}`),
  );
  const aliases = columns.map((_, index) => `f${index}`);
  return {
    from: `${readParquet([batch.path])} with ordinality as file(${aliases.join(", ")}, record)`,
    fields: [
      ...fields,
      ...partitionFields(batch.file).filter(({ name }) => !findColumn(fields, name)),
    ],
    warnings: legacyTimes.map(
      (name) =>
        `the column ${name} is an INT96 timestamp, which is read to the microsecond. If it holds nanoseconds, write it as a Parquet TIMESTAMP to keep them.`,
    ),
    place: { file: quoteText(batch.file), line: "null::bigint", record: "record" },
    faults: [],
  };
}
