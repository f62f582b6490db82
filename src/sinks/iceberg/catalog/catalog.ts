import { z } from "zod";
import type { TableName } from "../../../model/dataset.ts";
import type { S3Settings } from "../../../storage/s3-settings.ts";
import { type Field, Metadata, Properties } from "../format/metadata.ts";
import type { Update } from "../format/updates.ts";

/** A table as its catalog has it at one moment. */
export interface CatalogTable {
  name: TableName;
  formatVersion: number;
  properties: Properties;
  /** Absent unless the format version is 2. */
  metadata: Metadata | undefined;
  metadataLocation: string | undefined;
  /** How the catalog says that its files are reached. */
  s3?: S3Settings;
}

export interface TableCommit {
  table: CatalogTable & { metadata: Metadata };
  updates: Update[];
}

/** `unknown`: no reply came, or one that does not say. It may hold already, or later. */
export type CommitOutcome =
  | { kind: "committed" }
  | { kind: "conflict" }
  | { kind: "unknown"; error: Error };

/** A table's schema is its namespace, with dots between the levels. */
export interface Catalog {
  /** For messages. Holds no secret. */
  readonly id: string;
  /** Whether a commit to several tables holds for all or for none. */
  readonly isAtomic: boolean;
  /** In these namespaces, or in all. */
  list(namespaces: string[] | undefined, signal: AbortSignal): Promise<TableName[]>;
  /** Undefined for one that does not exist. */
  load(names: TableName[], signal: AbortSignal): Promise<(CatalogTable | undefined)[]>;
  /**
   * An unpartitioned table with no snapshot, and its namespace; or the table that exists by now.
   * An atomic catalog shows it only once something is committed to it.
   */
  create(
    name: TableName,
    fields: Field[],
    properties: Properties,
    signal: AbortSignal,
  ): Promise<CatalogTable>;
  /**
   * A table's updates hold only if its snapshot, schema and partitioning are as they were loaded.
   * Without `isAtomic`, the first tables may hold whatever the outcome, but none without the first.
   * Throws where the catalog refused.
   */
  commit(commits: TableCommit[], signal: AbortSignal): Promise<CommitOutcome>;
}

const AnyVersion = z.object({ "format-version": z.int(), properties: Properties.default({}) });

export function parseTable(
  json: unknown,
): Pick<CatalogTable, "formatVersion" | "properties" | "metadata"> {
  const { "format-version": formatVersion, properties } = AnyVersion.parse(json);
  return {
    formatVersion,
    properties,
    metadata: formatVersion === 2 ? Metadata.parse(json) : undefined,
  };
}
