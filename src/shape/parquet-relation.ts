import type { Session } from "../engine/session.ts";
import { literalPath, quoteText, readParquet, type Sql } from "../engine/sql.ts";
import { messageOf, RowprintError } from "../model/errors.ts";
import { MAX_DECIMAL_DIGITS, parseType } from "../model/types.ts";
import type { ParquetBatch } from "../sources/batch.ts";
import type { Relation, TypedField } from "./field.ts";

function typedField(name: string, nativeType: string, column: Sql): TypedField {
  const isNested = /^(STRUCT|MAP|UNION|VARIANT)|\]$/.test(nativeType);
  const own = parseType(nativeType);
  const type = own ?? (isNested ? "json" : "text");
  const value = own ? column : `cast(${isNested ? `to_json(${column})` : column} as ${type})`;
  return {
    kind: "typed",
    name,
    type,
    nativeType: nativeType.toLowerCase(),
    value,
    text: `cast(${value} as text)`,
  };
}

async function inspect(db: Session, { path, file }: ParquetBatch) {
  try {
    const columns = await db.describe(`from ${readParquet([path])}`);
    const tooWide = await db.text(
      `select name from parquet_schema(${quoteText(literalPath(path))}) where precision > ${MAX_DECIMAL_DIGITS}`,
    );
    return { columns, tooWide };
  } catch (cause) {
    const detail = messageOf(cause).split("\n")[0];
    throw new RowprintError("bad_data", `${file} cannot be read as Parquet: ${detail}`, {
      hint: "Check that the file is whole, or set source.options.format.",
      cause,
    });
  }
}

export async function parquetRelation(db: Session, batch: ParquetBatch): Promise<Relation> {
  const { columns, tooWide } = await inspect(db, batch);
  if (tooWide !== null) {
    throw new RowprintError(
      "bad_data",
      `Column ${tooWide} of ${batch.file} is a decimal of more than ${MAX_DECIMAL_DIGITS} digits, and would be rounded`,
      { hint: "Write that column as text." },
    );
  }
  const aliases = columns.map((_, index) => `f${index}`);
  return {
    from: `${readParquet([batch.path])} with ordinality as file(${aliases.join(", ")}, record)`,
    fields: columns.map(({ name, nativeType }, index) => typedField(name, nativeType, `f${index}`)),
    place: { file: quoteText(batch.file), line: "null::bigint", record: "record" },
    faults: [],
  };
}
