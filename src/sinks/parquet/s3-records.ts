import { decodeTime } from "ulid";
import type { TableName } from "../../model/dataset.ts";
import { RowprintError } from "../../model/errors.ts";
import type { Load } from "../../model/load.ts";
import { inParallel } from "../../storage/parallel.ts";
import type { S3Storage } from "../../storage/s3.ts";
import { METADATA_FOLDER, metadataPath, numbered, RECORD_NAME } from "./layout.ts";
import { CommitRecord, OldRecord, parseRecord } from "./table-folder.ts";

const PARALLEL_RECORDS = 16;
/** S3 refuses a writer whose clock is 15 minutes off, so no two differ by this much. */
const CLOCK_SKEW_MS = 3_600_000;

/** One table of a sink on S3. */
export interface S3Table {
  storage: S3Storage;
  root: string;
  table: TableName;
  warn: (message: string) => void;
}

const cutDown = ({ load }: Pick<CommitRecord, "load">) => JSON.stringify(OldRecord.parse({ load }));

/** A table's commit records on S3. None is ever removed, so no number can be won twice. */
export class S3Records {
  readonly #storage: S3Storage;
  readonly #root: string;
  readonly #table: TableName;
  readonly #folder: string;
  /** Holds a recent record's number, which spares listing them all. */
  readonly #hint: string;

  constructor({ storage, root, table }: S3Table) {
    this.#storage = storage;
    this.#root = root;
    this.#table = table;
    this.#folder = `${root}/${metadataPath(table)}`;
    this.#hint = `${this.#folder}/.recent`;
  }

  #location(version: number): string {
    return `${this.#folder}/${numbered(version)}.json`;
  }

  /** The highest number after this one, or 0 if there is none. */
  async #highestAfter(version: number): Promise<number> {
    let highest = 0;
    const after = version > 0 ? this.#location(version) : undefined;
    for await (const { location } of this.#storage.startingWith(`${this.#folder}/0`, after)) {
      const name = location.slice(this.#folder.length + 1);
      if (RECORD_NAME.test(name)) highest = Math.max(highest, Number.parseInt(name, 10));
    }
    return highest;
  }

  async #text(version: number): Promise<string> {
    return String((await this.#storage.read(this.#location(version))) ?? "");
  }

  /** The latest record, if it is later than this one. */
  async after(version: number): Promise<CommitRecord | undefined> {
    const highest = await this.#highestAfter(version);
    if (highest <= version) return undefined;
    const text = await this.#text(highest);
    try {
      return parseRecord(CommitRecord, text, this.#table, this.#location(highest));
    } catch (error) {
      // Later commits may have cut it down since it was listed.
      const later = await this.after(highest);
      if (later) return later;
      throw error;
    }
  }

  async latest(): Promise<CommitRecord | undefined> {
    const recent = Number((await this.#storage.read(this.#hint))?.toString()) || 0;
    return (recent > 1 ? await this.after(recent - 1) : undefined) ?? this.after(0);
  }

  async #load(version: number): Promise<Load | null> {
    const text = await this.#text(version);
    return parseRecord(OldRecord, text, this.#table, this.#location(version)).load;
  }

  /** The loads of the records up to this one, newest first. */
  async *loads(highest: number): AsyncGenerator<Load> {
    // The first is most often the one that is looked for.
    for (let next = highest, count = 1; next > 0; next -= count, count = PARALLEL_RECORDS) {
      const versions = Array.from({ length: Math.min(count, next) }, (_, index) => next - index);
      const loads = await inParallel(versions, count, (version) => this.#load(version));
      yield* loads.filter((load) => load !== null);
    }
  }

  async findLoad(loadId: string, highest: number): Promise<Load | undefined> {
    const earliest = decodeTime(loadId) - CLOCK_SKEW_MS;
    for await (const load of this.loads(highest)) {
      if (load.load_id === loadId) return load;
      if (Date.parse(load.committed_at ?? "") < earliest) break;
    }
    return undefined;
  }

  /** A store that ignores the condition would let two writers win. */
  async requireConditionalWrites(): Promise<void> {
    const probe = () =>
      this.#storage.create(`${this.#root}/${METADATA_FOLDER}/.probe`, Buffer.from("rowprint"));
    if (!(await probe()) || !(await probe())) return;
    throw new RowprintError(
      "sink",
      `The store behind ${this.#root} ignores If-None-Match, so it cannot keep two commits apart`,
      { hint: "Use a store with conditional writes, or load into a local folder and copy that." },
    );
  }

  /** False if another writer has the number. After a failure, the record may yet appear. */
  async add(record: CommitRecord): Promise<boolean> {
    const { version } = record.state;
    const text = JSON.stringify(record);
    if (await this.#storage.create(this.#location(version), Buffer.from(text))) return true;
    // A request whose reply was lost is sent again, and then meets its own record.
    const stored = await this.#text(version);
    if (stored) return stored === text || (record.load !== null && stored === cutDown(record));
    throw new RowprintError(
      "connection",
      `${this.#location(version)} was refused, yet is not there`,
      {
        hint: "Run again.",
      },
    );
  }

  async tidy(version: number): Promise<void> {
    await this.#storage.write(this.#hint, Buffer.from(String(version)));
    if (version <= 2) return;
    const load = await this.#load(version - 2);
    await this.#storage.write(this.#location(version - 2), Buffer.from(cutDown({ load })));
  }
}
