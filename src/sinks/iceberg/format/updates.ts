import { randomUUID } from "node:crypto";
import {
  type Field,
  type Metadata,
  NO_PARTITION_ID,
  type Properties,
  type Ref,
  type Schema,
  type Snapshot,
  type Spec,
  UNPARTITIONED,
} from "./metadata.ts";
import { idsOf } from "./types.ts";

/** A change of a table's metadata, as the REST protocol spells it. */
export type Update =
  | { action: "add-schema"; schema: Schema; "last-column-id": number }
  | { action: "set-current-schema"; "schema-id": number }
  | { action: "add-spec"; spec: Spec }
  | { action: "set-default-spec"; "spec-id": number }
  | { action: "add-snapshot"; snapshot: Snapshot }
  | ({ action: "set-snapshot-ref"; "ref-name": "main" } & Ref)
  | { action: "remove-snapshots"; "snapshot-ids": bigint[] }
  | { action: "set-properties"; updates: Properties }
  | { action: "remove-properties"; removals: string[] };

/** A table with no snapshot. */
export function newMetadata(location: string, fields: Field[], properties: Properties): Metadata {
  return {
    "format-version": 2,
    "table-uuid": randomUUID(),
    location,
    "last-sequence-number": 0,
    "last-updated-ms": Date.now(),
    "last-column-id": Math.max(0, ...fields.flatMap(idsOf)),
    schemas: [{ type: "struct", "schema-id": 0, fields }],
    "current-schema-id": 0,
    "partition-specs": [UNPARTITIONED],
    "default-spec-id": 0,
    "last-partition-id": NO_PARTITION_ID,
    "sort-orders": [{ "order-id": 0, fields: [] }],
    "default-sort-order-id": 0,
    properties,
    snapshots: [],
    refs: {},
    "snapshot-log": [],
    "metadata-log": [],
    statistics: [],
    "partition-statistics": [],
  };
}

function withoutSnapshots(metadata: Metadata, ids: Set<bigint>): Partial<Metadata> {
  const stays = (each: { "snapshot-id": bigint }) => !ids.has(each["snapshot-id"]);
  const log = metadata["snapshot-log"];
  return {
    snapshots: metadata.snapshots.filter(stays),
    // A log with a gap would give a reader the wrong snapshot for a time within it.
    "snapshot-log": log.slice(log.findLastIndex((entry) => !stays(entry)) + 1),
    statistics: metadata.statistics.filter(stays),
    "partition-statistics": metadata["partition-statistics"].filter(stays),
  };
}

function changeOf(metadata: Metadata, update: Update): Partial<Metadata> {
  switch (update.action) {
    case "add-schema":
      return {
        schemas: [...metadata.schemas, update.schema],
        "last-column-id": update["last-column-id"],
      };
    case "set-current-schema":
      return { "current-schema-id": update["schema-id"] };
    case "add-spec":
      return {
        "partition-specs": [...metadata["partition-specs"], update.spec],
        "last-partition-id": Math.max(
          metadata["last-partition-id"],
          ...update.spec.fields.map((field) => field["field-id"]),
        ),
      };
    case "set-default-spec":
      return { "default-spec-id": update["spec-id"] };
    case "add-snapshot":
      return {
        snapshots: [...metadata.snapshots, update.snapshot],
        "last-sequence-number": update.snapshot["sequence-number"],
        "last-updated-ms": update.snapshot["timestamp-ms"],
      };
    case "set-snapshot-ref": {
      const { action: _action, "ref-name": name, ...ref } = update;
      const entry = {
        "snapshot-id": ref["snapshot-id"],
        "timestamp-ms": metadata["last-updated-ms"],
      };
      return {
        refs: { ...metadata.refs, [name]: ref },
        "current-snapshot-id": ref["snapshot-id"],
        "snapshot-log": [...metadata["snapshot-log"], entry],
      };
    }
    case "remove-snapshots":
      return withoutSnapshots(metadata, new Set(update["snapshot-ids"]));
    case "set-properties":
      return { properties: { ...metadata.properties, ...update.updates } };
    case "remove-properties": {
      const kept = Object.entries(metadata.properties).filter(
        ([name]) => !update.removals.includes(name),
      );
      return { properties: Object.fromEntries(kept) };
    }
  }
}

/** Readers refuse metadata whose times run backwards, as they would after a clock was set back. */
function nextTime(metadata: Metadata): number {
  return Math.max(Date.now(), metadata["last-updated-ms"] + 1);
}

export function applyUpdates(metadata: Metadata, updates: Update[]): Metadata {
  const next = { ...metadata, "last-updated-ms": nextTime(metadata) };
  for (const update of updates) Object.assign(next, changeOf(next, update));
  return next;
}
