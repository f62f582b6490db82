import { list, optional, readAvro, required, struct, writeAvro } from "./avro.ts";
import type { ManifestFile } from "./manifest-list.ts";
import type { Schema, Spec } from "./metadata.ts";
import { kindOf, parametersOf } from "./types.ts";
import { bigEndian, fromBigEndian, type Value } from "./values.ts";

const CONTENTS = ["data", "positions", "equality"] as const;
const STATUSES = ["existing", "added", "deleted"] as const;

/** What a file holds of one column. */
export interface ColumnMetrics {
  bytes?: bigint;
  values?: bigint;
  nulls?: bigint;
  nans?: bigint;
  lower?: Buffer;
  upper?: Buffer;
}

/** A data file or a delete file. */
export interface ContentFile {
  content: (typeof CONTENTS)[number];
  location: string;
  format: string;
  specId: number;
  partition: (Value | null)[];
  records: number;
  bytes: number;
  /** By field id. */
  columns: Map<number, ColumnMetrics>;
  splitOffsets?: bigint[];
  equalityIds?: number[];
  sortOrderId?: number;
  keyMetadata?: Buffer;
  /** The one data file to which all of its positions refer. */
  referenced?: string;
}

export interface Entry {
  status: (typeof STATUSES)[number];
  snapshotId: bigint;
  /** How old its rows are: an equality delete reaches only older ones. */
  sequence: number;
  /** Of the commit that added it. */
  fileSequence: number;
  file: ContentFile;
}

/** A partition spec, with the type of each of its fields. */
export interface TypedSpec {
  spec: Spec;
  types: string[];
}

const METRICS = [
  { metric: "bytes", id: 108, key: 117, name: "column_sizes", type: "long" },
  { metric: "values", id: 109, key: 119, name: "value_counts", type: "long" },
  { metric: "nulls", id: 110, key: 121, name: "null_value_counts", type: "long" },
  { metric: "nans", id: 137, key: 138, name: "nan_value_counts", type: "long" },
  { metric: "lower", id: 125, key: 126, name: "lower_bounds", type: "bytes" },
  { metric: "upper", id: 128, key: 129, name: "upper_bounds", type: "bytes" },
] as const;

type ById = Partial<Record<string, unknown>>;

interface StoredFile extends ById {
  f134?: number;
  f100: string;
  f101: string;
  f102: ById;
  f103: bigint;
  f104: bigint;
  f131?: Buffer | null;
  f132?: bigint[] | null;
  /** Some writers make them longs. */
  f135?: (number | bigint)[] | null;
  f140?: number | null;
  f143?: string | null;
}

interface StoredEntry {
  f0: number;
  f1?: bigint | null;
  f3?: bigint | null;
  f4?: bigint | null;
  f2: StoredFile;
}

function decimalBytes(type: string): number {
  const [precision = 38] = parametersOf(type);
  return bigEndian(10n ** BigInt(precision) - 1n).length;
}

function avroType(type: string, id: number): unknown {
  const fixed = (size: number | undefined) => ({ type: "fixed", name: `fixed_${id}`, size });
  const [first, scale] = parametersOf(type);
  switch (kindOf(type)) {
    case "decimal":
      return { ...fixed(decimalBytes(type)), logicalType: "decimal", precision: first, scale };
    case "date":
      return { type: "int", logicalType: "date" };
    case "time":
      return { type: "long", logicalType: "time-micros" };
    case "timestamp":
    case "timestamptz":
      return {
        type: "long",
        logicalType: "timestamp-micros",
        "adjust-to-utc": type !== "timestamp",
      };
    case "uuid":
      return { ...fixed(16), logicalType: "uuid" };
    case "fixed":
      return fixed(first);
    case "binary":
      return "bytes";
    default:
      return type;
  }
}

function toAvro(value: Value | null, type: string): unknown {
  if (type === "string") return value?.toString() ?? null;
  if (typeof value !== "bigint") return value;
  if (kindOf(type) === "decimal") return bigEndian(value, decimalBytes(type));
  return type === "int" || type === "date" ? Number(value) : value;
}

function fromAvro(stored: unknown, type: string): Value | null {
  if (typeof stored === "string") return Buffer.from(stored);
  if (typeof stored === "number" && type !== "float" && type !== "double") return BigInt(stored);
  if (Buffer.isBuffer(stored) && kindOf(type) === "decimal") return fromBigEndian(stored);
  return (stored ?? null) as Value | null;
}

/** Avro allows few characters in a name. This is the spelling that other engines expect. */
function avroName(name: string): string {
  return name
    .replaceAll(/\W/g, (char) => `_x${char.charCodeAt(0).toString(16).toUpperCase()}`)
    .replace(/^\d/, "_$&");
}

function entrySchema({ spec, types }: TypedSpec): object {
  const partition = spec.fields.map(({ name, "field-id": id }, index) =>
    optional(id, avroName(name), avroType(types[index] ?? "", id)),
  );
  const metrics = METRICS.map(({ id, key, name, type }) =>
    optional(id, name, {
      type: "array",
      logicalType: "map",
      items: struct(`k${key}_v${key + 1}`, [
        required(key, "key", "int"),
        required(key + 1, "value", type),
      ]),
    }),
  );
  const file = struct("r2", [
    required(134, "content", "int"),
    required(100, "file_path", "string"),
    required(101, "file_format", "string"),
    required(102, "partition", struct("r102", partition)),
    required(103, "record_count", "long"),
    required(104, "file_size_in_bytes", "long"),
    ...metrics,
    optional(131, "key_metadata", "bytes"),
    optional(132, "split_offsets", list(133, "long")),
    optional(135, "equality_ids", list(136, "int")),
    optional(140, "sort_order_id", "int"),
    optional(143, "referenced_data_file", "string"),
  ]);
  return struct("manifest_entry", [
    required(0, "status", "int"),
    optional(1, "snapshot_id", "long"),
    optional(3, "sequence_number", "long"),
    optional(4, "file_sequence_number", "long"),
    required(2, "data_file", file),
  ]);
}

function storedFile(file: ContentFile, { spec, types }: TypedSpec): StoredFile {
  const partition = spec.fields.map(
    (field, index) =>
      [`f${field["field-id"]}`, toAvro(file.partition[index] ?? null, types[index] ?? "")] as const,
  );
  const metrics = METRICS.map(({ metric, id, key }) => {
    const pairs = [...file.columns]
      .filter(([, column]) => column[metric] !== undefined)
      .map(([field, column]) => ({ [`f${key}`]: field, [`f${key + 1}`]: column[metric] }));
    return [`f${id}`, pairs] as const;
  });
  return {
    f134: CONTENTS.indexOf(file.content),
    f100: file.location,
    f101: file.format,
    f102: Object.fromEntries(partition),
    f103: BigInt(file.records),
    f104: BigInt(file.bytes),
    ...Object.fromEntries(metrics),
    f131: file.keyMetadata,
    f132: file.splitOffsets,
    f135: file.equalityIds,
    f140: file.sortOrderId,
    f143: file.referenced,
  };
}

function contentFile(stored: StoredFile, { spec, types }: TypedSpec): ContentFile {
  const columns = new Map<number, ColumnMetrics>();
  for (const { metric, id, key } of METRICS) {
    const [keyName, valueName] = [`f${key}`, `f${key + 1}`];
    for (const pair of (stored[`f${id}`] ?? []) as ById[]) {
      const field = Number(pair[keyName]);
      columns.set(field, Object.assign(columns.get(field) ?? {}, { [metric]: pair[valueName] }));
    }
  }
  return {
    content: CONTENTS[stored.f134 ?? 0] ?? "data",
    location: stored.f100,
    format: stored.f101,
    specId: spec["spec-id"],
    partition: spec.fields.map((field, index) =>
      fromAvro(stored.f102[`f${field["field-id"]}`], types[index] ?? ""),
    ),
    records: Number(stored.f103),
    bytes: Number(stored.f104),
    columns,
    keyMetadata: stored.f131 ?? undefined,
    splitOffsets: stored.f132 ?? undefined,
    equalityIds: stored.f135?.map(Number),
    sortOrderId: stored.f140 ?? undefined,
    referenced: stored.f143 ?? undefined,
  };
}

/** The entries are all of data files, or all of delete files. */
export function writeManifest(entries: Entry[], schema: Schema, typed: TypedSpec): Buffer {
  const records = entries.map(
    ({ status, snapshotId, sequence, fileSequence, file }): StoredEntry => {
      const inherits = (number: number) => status === "added" && number === fileSequence;
      return {
        f0: STATUSES.indexOf(status),
        f1: snapshotId,
        f3: inherits(sequence) ? null : BigInt(sequence),
        f4: inherits(fileSequence) ? null : BigInt(fileSequence),
        f2: storedFile(file, typed),
      };
    },
  );
  const meta = {
    schema: JSON.stringify(schema),
    "schema-id": String(schema["schema-id"]),
    "partition-spec": JSON.stringify(typed.spec.fields),
    "partition-spec-id": String(typed.spec["spec-id"]),
    "format-version": "2",
    content: entries[0]?.file.content === "data" ? "data" : "deletes",
  };
  return writeAvro(entrySchema(typed), meta, records);
}

export function readManifest(bytes: Buffer, manifest: ManifestFile, typed: TypedSpec): Entry[] {
  return (readAvro(bytes) as StoredEntry[]).map((stored) => ({
    status: STATUSES[stored.f0] ?? "existing",
    snapshotId: stored.f1 ?? manifest.snapshotId,
    sequence: Number(stored.f3 ?? manifest.sequence),
    fileSequence: Number(stored.f4 ?? manifest.sequence),
    file: contentFile(stored.f2, typed),
  }));
}
