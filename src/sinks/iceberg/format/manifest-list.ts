import { list, optional, readAvro, required, struct, writeAvro } from "./avro.ts";
import type { Entry, TypedSpec } from "./manifest.ts";
import type { Snapshot } from "./metadata.ts";
import { rangeOf, toBytes, type Value } from "./values.ts";

/** What a manifest's files hold in one partition field. */
interface FieldSummary {
  f509: boolean;
  f518?: boolean | null;
  f510?: Buffer | null;
  f511?: Buffer | null;
}

type Counts = [added: number, existing: number, deleted: number];

/** A manifest, as its snapshot lists it. */
export interface ManifestFile {
  location: string;
  bytes: number;
  specId: number;
  holdsDeletes: boolean;
  sequence: number;
  minSequence: number;
  snapshotId: bigint;
  files: Counts;
  rows: Counts;
  partitions?: FieldSummary[] | null;
  keyMetadata?: Buffer | null;
}

interface Stored {
  f500: string;
  f501: bigint;
  f502: number;
  f517?: number;
  f515?: bigint;
  f516?: bigint;
  f503: bigint;
  f504: number | null;
  f505: number | null;
  f506: number | null;
  f512: bigint | null;
  f513: bigint | null;
  f514: bigint | null;
  f507?: FieldSummary[] | null;
  f519?: Buffer | null;
}

const SUMMARY = struct("r508", [
  required(509, "contains_null", "boolean"),
  optional(518, "contains_nan", "boolean"),
  optional(510, "lower_bound", "bytes"),
  optional(511, "upper_bound", "bytes"),
]);

const SCHEMA = struct("manifest_file", [
  required(500, "manifest_path", "string"),
  required(501, "manifest_length", "long"),
  required(502, "partition_spec_id", "int"),
  required(517, "content", "int"),
  required(515, "sequence_number", "long"),
  required(516, "min_sequence_number", "long"),
  required(503, "added_snapshot_id", "long"),
  required(504, "added_files_count", "int"),
  required(505, "existing_files_count", "int"),
  required(506, "deleted_files_count", "int"),
  required(512, "added_rows_count", "long"),
  required(513, "existing_rows_count", "long"),
  required(514, "deleted_rows_count", "long"),
  optional(507, "partitions", list(508, SUMMARY)),
  optional(519, "key_metadata", "bytes"),
]);

export const live = ([added, existing]: Counts): number => added + existing;

function summarise(values: (Value | null)[], type: string): FieldSummary {
  const range = rangeOf(values.filter((value) => value !== null).filter((it) => !Number.isNaN(it)));
  return {
    f509: values.includes(null),
    f518: values.includes(NaN),
    f510: range && toBytes(range[0], type),
    f511: range && toBytes(range[1], type),
  };
}

/** All that the list says of a manifest with these entries, but its place and size. */
export function describeManifest(
  entries: Entry[],
  { spec, types }: TypedSpec,
  { snapshotId, sequence }: Pick<ManifestFile, "snapshotId" | "sequence">,
): Omit<ManifestFile, "location" | "bytes"> {
  const counts = (amount: (entry: Entry) => number): Counts => {
    const sum = (status: Entry["status"]) =>
      entries.reduce((total, entry) => total + (entry.status === status ? amount(entry) : 0), 0);
    return [sum("added"), sum("existing"), sum("deleted")];
  };
  const sequences = entries.filter(({ status }) => status !== "deleted").map((it) => it.sequence);
  return {
    specId: spec["spec-id"],
    holdsDeletes: entries[0]?.file.content !== "data",
    sequence,
    minSequence: Math.min(sequence, ...sequences),
    snapshotId,
    files: counts(() => 1),
    rows: counts(({ file }) => file.records),
    partitions: types.map((type, index) =>
      summarise(
        entries.map(({ file }) => file.partition[index] ?? null),
        type,
      ),
    ),
  };
}

export function writeManifestList(
  manifests: ManifestFile[],
  snapshot: Pick<Snapshot, "snapshot-id" | "parent-snapshot-id" | "sequence-number">,
): Buffer {
  const records = manifests.map(({ files, rows, ...manifest }): Stored => ({
    f500: manifest.location,
    f501: BigInt(manifest.bytes),
    f502: manifest.specId,
    f517: Number(manifest.holdsDeletes),
    f515: BigInt(manifest.sequence),
    f516: BigInt(manifest.minSequence),
    f503: manifest.snapshotId,
    f504: files[0],
    f505: files[1],
    f506: files[2],
    f512: BigInt(rows[0]),
    f513: BigInt(rows[1]),
    f514: BigInt(rows[2]),
    f507: manifest.partitions,
    f519: manifest.keyMetadata,
  }));
  const meta = {
    "snapshot-id": String(snapshot["snapshot-id"]),
    "parent-snapshot-id": String(snapshot["parent-snapshot-id"] ?? null),
    "sequence-number": String(snapshot["sequence-number"]),
    "format-version": "2",
  };
  return writeAvro(SCHEMA, meta, records);
}

function count(stored: number | bigint | null | undefined): number {
  // Only format version 1 could leave it out. Taking it for 0 would drop the manifest.
  if (stored === null || stored === undefined) throw new Error("it does not count its files");
  return Number(stored);
}

export function readManifestList(bytes: Buffer): ManifestFile[] {
  return (readAvro(bytes) as Stored[]).map((stored) => ({
    location: stored.f500,
    bytes: Number(stored.f501),
    specId: stored.f502,
    holdsDeletes: stored.f517 === 1,
    sequence: Number(stored.f515 ?? 0),
    minSequence: Number(stored.f516 ?? 0),
    snapshotId: stored.f503,
    files: [count(stored.f504), count(stored.f505), count(stored.f506)],
    rows: [count(stored.f512), count(stored.f513), count(stored.f514)],
    partitions: stored.f507,
    keyMetadata: stored.f519,
  }));
}
