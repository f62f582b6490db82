import { isDeepStrictEqual } from "node:util";
import type { Field, Metadata, SpecField } from "../format/metadata.ts";
import { currentSchema } from "../format/schemas.ts";
import { engineType, idsOf } from "../format/types.ts";
import type { Update } from "../format/updates.ts";
import { DRAFT, JSON_COLUMNS } from "../properties.ts";

/** A table's columns and partitioning. */
export interface Layout {
  fields: Field[];
  /** Ids of the fields that hold JSON. */
  json: number[];
  partitioning: SpecField[];
}

/** Engines spell a decimal in different ways. */
const essence = (fields: Field[]) =>
  fields.map((field) => [field.name, field.required, idsOf(field), engineType(field.type)]);

function schemaUpdates(metadata: Metadata, fields: Field[]): Update[] {
  const current = currentSchema(metadata);
  if (isDeepStrictEqual(essence(current.fields), essence(fields))) return [];
  const former = metadata.schemas.find((schema) =>
    isDeepStrictEqual(essence(schema.fields), essence(fields)),
  );
  const id =
    former?.["schema-id"] ?? Math.max(...metadata.schemas.map((it) => it["schema-id"])) + 1;
  const add: Update = {
    action: "add-schema",
    schema: { ...current, "schema-id": id, fields },
    "last-column-id": Math.max(metadata["last-column-id"], ...fields.flatMap(idsOf)),
  };
  return [...(former ? [] : [add]), { action: "set-current-schema", "schema-id": id }];
}

function specUpdates(metadata: Metadata, fields: SpecField[]): Update[] {
  const specs = metadata["partition-specs"];
  const matches = specs
    .filter((spec) => isDeepStrictEqual(spec.fields, fields))
    .map((it) => it["spec-id"]);
  if (matches.includes(metadata["default-spec-id"])) return [];
  const id = matches[0] ?? Math.max(...specs.map((spec) => spec["spec-id"])) + 1;
  const add: Update = { action: "add-spec", spec: { "spec-id": id, fields } };
  return [...(matches.length > 0 ? [] : [add]), { action: "set-default-spec", "spec-id": id }];
}

/** What gives the table this layout. None if it has it. */
export function layoutUpdates(
  metadata: Metadata,
  { fields, json, partitioning }: Layout,
): Update[] {
  const updates = [...schemaUpdates(metadata, fields), ...specUpdates(metadata, partitioning)];
  if ((metadata.properties[JSON_COLUMNS] ?? "") !== json.join())
    updates.push({ action: "set-properties", updates: { [JSON_COLUMNS]: json.join() } });
  if (DRAFT in metadata.properties)
    updates.push({ action: "remove-properties", removals: [DRAFT] });
  return updates;
}
