import { formatTable, type TableName } from "../../model/dataset.ts";
import { RowprintError } from "../../model/errors.ts";
import { inParallel } from "../../storage/parallel.ts";
import type { CatalogTable } from "./catalog/catalog.ts";
import type { Files } from "./files.ts";
import { live, type ManifestFile, readManifestList } from "./format/manifest-list.ts";
import { type Entry, readManifest } from "./format/manifest.ts";
import { type Metadata, type Snapshot, snapshotOf } from "./format/metadata.ts";
import { typedSpec } from "./format/schemas.ts";

export const PARALLEL_FILES = 8;

/** A table's files, with the metadata by which they are read. */
export interface Contents {
  name: TableName;
  metadata: Metadata;
  files: Files;
  entries: Entry[];
}

/** A table at one moment. */
export class Table {
  readonly name: TableName;
  readonly loaded: CatalogTable;
  readonly files: Files;
  #manifests: Promise<ManifestFile[]> | undefined;
  readonly #entries = new Map<string, Promise<Entry[]>>();

  constructor(loaded: CatalogTable, files: Files) {
    this.name = loaded.name;
    this.loaded = loaded;
    this.files = files;
  }

  get metadata(): Metadata {
    const { metadata, formatVersion } = this.loaded;
    if (metadata) return metadata;
    throw new RowprintError(
      "sink",
      `${formatTable(this.name)} has Iceberg's format version ${formatVersion}, and rowprint works with version 2`,
      {
        hint:
          formatVersion === 1
            ? "Set the table's property format-version to 2."
            : "Use another table.",
      },
    );
  }

  get snapshot(): Snapshot | undefined {
    return snapshotOf(this.metadata, this.metadata["current-snapshot-id"]);
  }

  manifestsOf(snapshot: Snapshot): Promise<ManifestFile[]> {
    return this.files.read(snapshot["manifest-list"], readManifestList);
  }

  /** Those of the current snapshot that still list a live file. */
  async manifests(): Promise<ManifestFile[]> {
    const { snapshot } = this;
    if (!snapshot) return [];
    this.#manifests ??= this.manifestsOf(snapshot);
    return (await this.#manifests).filter(({ files }) => live(files) > 0);
  }

  async readLive(manifest: ManifestFile): Promise<Entry[]> {
    const spec = typedSpec(this.metadata, manifest.specId);
    const entries = await this.files.read(manifest.location, (bytes) =>
      readManifest(bytes, manifest, spec),
    );
    return entries.filter(({ status }) => status !== "deleted");
  }

  /** As `readLive`, once. */
  entriesOf(manifest: ManifestFile): Promise<Entry[]> {
    const entries = this.#entries.get(manifest.location) ?? this.readLive(manifest);
    this.#entries.set(manifest.location, entries);
    return entries;
  }

  async contents(): Promise<Contents> {
    const lists = await inParallel(await this.manifests(), PARALLEL_FILES, (it) =>
      this.entriesOf(it),
    );
    return { name: this.name, metadata: this.metadata, files: this.files, entries: lists.flat() };
  }
}
