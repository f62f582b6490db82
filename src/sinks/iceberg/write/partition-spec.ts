import { quoteName, type Sql } from "../../../engine/sql.ts";
import { formatTable, type TableName } from "../../../model/dataset.ts";
import { RowprintError } from "../../../model/errors.ts";
import { findColumn } from "../../../model/target.ts";
import { snakeCase } from "../../../shape/names.ts";
import { parsePartitionField } from "../../partitioning.ts";
import { type Field, type Metadata, NO_PARTITION_ID, type SpecField } from "../format/metadata.ts";
import { currentSchema, typedSpec } from "../format/schemas.ts";
import { partitionText } from "../format/transforms.ts";
import { engineType } from "../format/types.ts";

function refuse(problem: string): RowprintError {
  return new RowprintError("sink", `sink.options.partition_by ${problem}`, {
    hint: "Name columns of the table: a date or timestamp for year, month and day, a timestamp for hour, and text, bytes, an integer or a decimal for truncate. bucket takes no float or boolean. A column that has had only NULL is text until its type is declared under columns.",
  });
}

function textOf(transform: string, { name, type }: Field): Sql | undefined {
  return typeof type === "string" ? partitionText(transform, quoteName(name), type) : undefined;
}

/** The partition fields that the manifest asks for. One that the table has had before keeps its id and name. */
export function partitionFields(
  metadata: Metadata,
  fields: Field[],
  partitionBy: string[],
): SpecField[] {
  const known = metadata["partition-specs"].flatMap((spec) => spec.fields);
  let lastId = Math.max(metadata["last-partition-id"], NO_PARTITION_ID);
  const seen = new Set<string>();
  return partitionBy.map((written) => {
    const { transform: kind, column, width } = parsePartitionField(written);
    const source = findColumn(fields, column) ?? findColumn(fields, snakeCase(column));
    if (!source) throw refuse(`names the column ${column}, which the table does not have`);
    const transform = width > 0 ? `${kind}[${width}]` : kind;
    if (!textOf(transform, source))
      throw refuse(`has ${written}, but ${source.name} is ${engineType(source.type)}`);
    // Iceberg allows a column one unit of time.
    const use = `${source.id} ${width > 0 || kind === "identity" ? transform : "time"}`;
    if (seen.has(use))
      throw refuse(`has ${written}, and already divides ${source.name} in that way`);
    seen.add(use);

    const former = known.findLast(
      (it) => it["source-id"] === source.id && it.transform === transform,
    );
    let name =
      kind === "identity"
        ? source.name
        : [source.name, kind, ...(width > 0 ? [width] : [])].join("_");
    const isTaken = () =>
      findColumn(known, name) ?? (kind !== "identity" && findColumn(fields, name));
    while (!former && isTaken()) name += "_";
    return former ?? { name, transform, "source-id": source.id, "field-id": ++lastId };
  });
}

/** For each field of the table's partitioning, the text of a row's value. */
export function partitionTexts(table: TableName, metadata: Metadata): Sql[] {
  return typedSpec(metadata).spec.fields.map(({ name, transform, "source-id": id }) => {
    if (transform === "void") return "null::text";
    const source = currentSchema(metadata).fields.find((field) => field.id === id);
    const text = source && textOf(transform, source);
    if (text) return text;
    throw new RowprintError(
      "sink",
      `${formatTable(table)} is partitioned by ${name}, which rowprint cannot work out`,
      {
        hint: "Set sink.options.partition_by, or load into another table.",
      },
    );
  });
}
