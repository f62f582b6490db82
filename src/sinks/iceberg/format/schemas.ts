import { RowprintError } from "../../../model/errors.ts";
import type { TypedSpec } from "./manifest.ts";
import type { Field, Metadata, Schema } from "./metadata.ts";
import { resultType } from "./transforms.ts";

function lacks(what: string): RowprintError {
  return new RowprintError("state", `An Iceberg table's metadata lacks its ${what}`, {
    hint: "Restore the table's metadata, or load into another table.",
  });
}

export function currentSchema(metadata: Metadata): Schema {
  const id = metadata["current-schema-id"];
  const schema = metadata.schemas.find((each) => each["schema-id"] === id);
  if (!schema) throw lacks(`schema ${id}`);
  return schema;
}

const withNested = (fields: Field[]): Field[] =>
  fields.flatMap((field) =>
    typeof field.type !== "string" && field.type.type === "struct"
      ? [field, ...withNested(field.type.fields)]
      : [field],
  );

/** As it is now or, if it was dropped, as it last was. */
export function fieldOf(metadata: Metadata, id: number): Field | undefined {
  for (const { fields } of [currentSchema(metadata), ...metadata.schemas.toReversed()]) {
    const field = withNested(fields).find((each) => each.id === id);
    if (field) return field;
  }
  return undefined;
}

export function typedSpec(metadata: Metadata, id = metadata["default-spec-id"]): TypedSpec {
  const spec = metadata["partition-specs"].find((each) => each["spec-id"] === id);
  if (!spec) throw lacks(`partition spec ${id}`);
  const types = spec.fields.map(({ transform, "source-id": source }) => {
    const type = fieldOf(metadata, source)?.type;
    if (typeof type !== "string") throw lacks(`partition column ${source}`);
    return resultType(transform, type);
  });
  return { spec, types };
}
