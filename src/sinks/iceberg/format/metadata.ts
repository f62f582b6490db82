import { gunzipSync } from "node:zlib";
import { parse, stringify } from "lossless-json";
import { z } from "zod";

// Loose objects throughout: what another engine put in the metadata must survive our commits.

export type FieldType =
  | string
  | { type: "list"; "element-id": number; element: FieldType; "element-required": boolean }
  | { type: "map"; key: FieldType; value: FieldType }
  | { type: "struct"; fields: Field[] };

export interface Field {
  id: number;
  name: string;
  required: boolean;
  type: FieldType;
}

const FieldType: z.ZodType<FieldType> = z.lazy(() =>
  z.union([
    z.string(),
    z.looseObject({
      type: z.literal("list"),
      "element-id": z.int(),
      element: FieldType,
      "element-required": z.boolean(),
    }),
    z.looseObject({ type: z.literal("map"), key: FieldType, value: FieldType }),
    z.looseObject({ type: z.literal("struct"), fields: z.array(Field) }),
  ]),
);

const Field: z.ZodType<Field> = z.looseObject({
  id: z.int(),
  name: z.string(),
  required: z.boolean(),
  type: FieldType,
});

const Schema = z.looseObject({
  type: z.literal("struct"),
  "schema-id": z.int(),
  "identifier-field-ids": z.array(z.int()).optional(),
  fields: z.array(Field),
});
export type Schema = z.infer<typeof Schema>;

const SpecField = z.looseObject({
  name: z.string(),
  transform: z.string(),
  "source-id": z.int(),
  "field-id": z.int(),
});
export type SpecField = z.infer<typeof SpecField>;

const Spec = z.looseObject({ "spec-id": z.int(), fields: z.array(SpecField) });
export type Spec = z.infer<typeof Spec>;

const SnapshotId = z.coerce.bigint();
export const Properties = z.record(z.string(), z.string());
export type Properties = z.infer<typeof Properties>;

const Snapshot = z.looseObject({
  "snapshot-id": SnapshotId,
  "parent-snapshot-id": SnapshotId.nullish(),
  /** Absent from those that were made under format version 1. */
  "sequence-number": z.int().default(0),
  "timestamp-ms": z.int(),
  "manifest-list": z.string(),
  summary: Properties.optional(),
  "schema-id": z.int().nullish(),
});
export type Snapshot = z.infer<typeof Snapshot>;

const Ref = z.looseObject({
  "snapshot-id": SnapshotId,
  type: z.enum(["branch", "tag"]),
  "min-snapshots-to-keep": z.int().nullish(),
  "max-snapshot-age-ms": z.coerce.number().nullish(),
});
export type Ref = z.infer<typeof Ref>;

const listOf = <T extends z.ZodType>(item: T) =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);

const Statistics = z.looseObject({ "snapshot-id": SnapshotId, "statistics-path": z.string() });

export const Metadata = z.looseObject({
  "format-version": z.literal(2),
  "table-uuid": z.string(),
  location: z.string(),
  "last-sequence-number": z.int().default(0),
  "last-updated-ms": z.int(),
  "last-column-id": z.int(),
  schemas: z.array(Schema),
  "current-schema-id": z.int(),
  "partition-specs": z.array(Spec),
  "default-spec-id": z.int(),
  "last-partition-id": z.int(),
  "sort-orders": listOf(z.looseObject({ fields: listOf(z.looseObject({ "source-id": z.int() })) })),
  properties: Properties.default({}),
  "current-snapshot-id": SnapshotId.nullish(),
  snapshots: listOf(Snapshot),
  refs: z.record(z.string(), Ref).default({}),
  "snapshot-log": listOf(z.looseObject({ "snapshot-id": SnapshotId, "timestamp-ms": z.int() })),
  "metadata-log": listOf(z.looseObject({ "metadata-file": z.string(), "timestamp-ms": z.int() })),
  statistics: listOf(Statistics),
  "partition-statistics": listOf(Statistics),
});
export type Metadata = z.infer<typeof Metadata>;

/** Snapshot ids pass 2^53. */
export function parseJson(text: string): unknown {
  return parse(text, null, (digits) =>
    /^-?\d{16,}$/.test(digits) ? BigInt(digits) : Number(digits),
  );
}

export function formatJson(value: object): string {
  return stringify(value) ?? "";
}

export function parseMetadataFile(location: string, content: Buffer): unknown {
  const isCompressed = /\.gz(\.metadata\.json)?$/.test(location);
  return parseJson((isCompressed ? gunzipSync(content) : content).toString());
}

export function snapshotOf(
  metadata: Metadata,
  id: bigint | null | undefined,
): Snapshot | undefined {
  return metadata.snapshots.findLast((snapshot) => snapshot["snapshot-id"] === id);
}

/** The snapshot and then its parents, as far as they have not expired. */
export function* ancestry(metadata: Metadata, id: bigint | null | undefined): Generator<Snapshot> {
  const byId = new Map<unknown, Snapshot>(metadata.snapshots.map((it) => [it["snapshot-id"], it]));
  for (let it = byId.get(id); it; it = byId.get(it["parent-snapshot-id"])) yield it;
}

export const UNPARTITIONED: Spec = { "spec-id": 0, fields: [] };

/** Partition fields are numbered from 1000. */
export const NO_PARTITION_ID = 999;
