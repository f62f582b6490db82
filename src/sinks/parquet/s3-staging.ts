import { z } from "zod";
import { formatTable } from "../../model/dataset.ts";
import { inParallel } from "../../storage/parallel.ts";
import type { S3Object } from "../../storage/s3.ts";
import { metadataPath, numbered, tablePath } from "./layout.ts";
import type { S3Records, S3Table } from "./s3-records.ts";
import { adoptionWarning, type CommitRecord, parseRecord } from "./table-folder.ts";

const PARALLEL_UPLOADS = 8;
const PARALLEL_COPIES = 32;
const PLAN = "plan.json";
/** So that not even a glob of the whole sink matches. */
const SUFFIX = ".staged";

/** Each name is a path below the sink's. */
const Moved = z.object({ name: z.string(), bytes: z.int() });

/** What showing a version takes. No other file is ever removed from a table's folder. */
const Plan = z.object({
  add: z.array(Moved),
  remove: z.array(z.string()),
  /** What an adopted folder held. */
  set_aside: z.array(Moved),
});
export type Plan = z.infer<typeof Plan>;

export async function collect(objects: AsyncIterable<S3Object>): Promise<S3Object[]> {
  const all: S3Object[] = [];
  for await (const object of objects) all.push(object);
  return all;
}

/**
 * S3 cannot swap a folder. A version's new files wait in `.staged/NUMBER/VERSION/`, with a plan, and
 * are copied into the table after its commit. Any writer can finish that, and does before its own.
 */
export class S3Staging {
  readonly #at: S3Table;
  readonly #records: S3Records;
  readonly #metadata: string;

  constructor(at: S3Table, records: S3Records) {
    this.#at = at;
    this.#records = records;
    this.#metadata = `${at.root}/${metadataPath(at.table)}`;
  }

  /** Of all the record's files, below the sink's path. */
  namesIn(record: CommitRecord | undefined): string[] {
    return (record?.tables ?? []).flatMap(({ name, files }) =>
      files.map((file) => `${tablePath({ ...this.#at.table, name })}/${file.name}`),
    );
  }

  #numberFolder(number: number): string {
    return `${this.#metadata}/.staged/${numbered(number)}`;
  }

  #folderOf({ state, version_folder }: CommitRecord): string {
    return `${this.#numberFolder(state.version)}/${version_folder}`;
  }

  /** `pathOf` gives the local file of a name that the plan adds. */
  async upload(record: CommitRecord, plan: Plan, pathOf: (name: string) => string): Promise<void> {
    const { storage } = this.#at;
    const folder = this.#folderOf(record);
    // First, so that even a process that is killed within a multipart upload leaves a trace.
    await storage.write(`${folder}/${PLAN}`, Buffer.from(JSON.stringify(plan)));
    await inParallel(plan.add, PARALLEL_UPLOADS, ({ name }) =>
      storage.upload(`${folder}/${name}${SUFFIX}`, pathOf(name)),
    );
  }

  /** The record's files that may not be in the table yet, by the location that they will have. */
  async waiting(record: CommitRecord): Promise<Map<string, S3Object>> {
    const folder = this.#folderOf(record);
    const objects = await collect(this.#at.storage.list(folder));
    const destination = ({ location }: S3Object) =>
      this.#at.root + location.slice(folder.length, -SUFFIX.length);
    return new Map(objects.map((object) => [destination(object), object]));
  }

  async hasFilesOf(loadId: string, number: number): Promise<boolean> {
    const prefix = `${this.#numberFolder(number)}/${loadId}`;
    return (await collect(this.#at.storage.startingWith(prefix))).length > 0;
  }

  /** Only for a version that can no longer commit. */
  async discard(record: CommitRecord): Promise<void> {
    const { storage } = this.#at;
    const objects = await collect(storage.list(this.#folderOf(record)));
    await storage.remove(objects.map(({ location }) => location));
  }

  /** Makes the table's folders hold this committed version, or a later one. */
  async publish(record: CommitRecord): Promise<void> {
    const { storage } = this.#at;
    const staged = `${this.#metadata}/.staged/`;
    const stepsOf = (location: string) => location.slice(staged.length).split("/");
    // A later number may yet commit. An earlier one has lost, or was shown before this one's commit.
    const spent = (await collect(storage.list(staged)))
      .map(({ location }) => location)
      .filter((location) => Number(stepsOf(location)[0]) <= record.state.version);
    const own = `${this.#folderOf(record)}/${PLAN}`;
    const text = spent.length > 0 ? await storage.read(own) : undefined;
    if (text) {
      await this.#carryOut(record, parseRecord(Plan, String(text), this.#at.table, own));
      // Before its files, so that a plan's files are all there.
      await storage.remove([own]);
    }
    const others = spent.filter((location) => location !== own);
    for (const plan of others.filter((location) => stepsOf(location)[2] === PLAN)) {
      // It takes permissions that nothing else needs, and the parts do no harm but their cost.
      await storage.abortUploads(plan.slice(0, -PLAN.length)).catch(() => {});
    }
    await storage.remove(others);
  }

  async #carryOut(record: CommitRecord, plan: Plan): Promise<void> {
    const { storage, root, table, warn } = this.#at;
    const folder = this.#folderOf(record);
    const copied = await inParallel(plan.add, PARALLEL_COPIES, ({ name, bytes }) =>
      storage.copy({ location: `${folder}/${name}${SUFFIX}`, bytes }, `${root}/${name}`),
    );
    const present = await this.#inTables(record);
    const later = await this.#records.after(record.state.version);
    if (later) {
      // Its writer has done all this, and may since have removed a file that was just copied again.
      await this.publish(later);
      const live = new Set(this.namesIn(later));
      await this.#remove(plan.add.map(({ name }) => name).filter((name) => !live.has(name)));
      return;
    }
    const lost = plan.add.find(({ name }, index) => !copied[index] && !present.has(name));
    if (lost) {
      warn(
        `A committed file of ${formatTable(table)} was deleted from ${folder} before it became ${root}/${lost.name}. The files that it replaces are kept. Load the table again with --full-refresh.`,
      );
      return;
    }
    await this.#remove(plan.remove);
    await this.#setAside(record, plan);

    const known = [
      ...this.namesIn(record),
      ...plan.remove,
      ...plan.set_aside.map(({ name }) => name),
    ];
    for (const name of known) present.delete(name);
    const [stray] = [...present].filter((name) => name.endsWith(".parquet"));
    if (stray)
      warn(
        `${root}/${stray} is not a file of ${formatTable(table)}, but readers of its folder will take it for one. Move it away.`,
      );
  }

  async #inTables({ tables }: CommitRecord): Promise<Set<string>> {
    const { storage, root, table } = this.#at;
    const listings = await inParallel(tables, PARALLEL_UPLOADS, ({ name }) =>
      collect(storage.list(`${root}/${tablePath({ ...table, name })}`)),
    );
    return new Set(listings.flat().map(({ location }) => location.slice(root.length + 1)));
  }

  #remove(names: string[]): Promise<void> {
    return this.#at.storage.remove(names.map((name) => `${this.#at.root}/${name}`));
  }

  async #setAside({ version_folder }: CommitRecord, { set_aside }: Plan): Promise<void> {
    if (set_aside.length === 0) return;
    const { storage, root, table, warn } = this.#at;
    const folder = tablePath(table);
    const place = `${this.#metadata}/.adopted-${version_folder}`;
    const kept = await inParallel(set_aside, PARALLEL_COPIES, async ({ name, bytes }) => {
      const to = place + name.slice(folder.length);
      return (await storage.copy({ location: `${root}/${name}`, bytes }, to)) ? [name] : [];
    });
    await this.#remove(kept.flat());
    warn(adoptionWarning(`${root}/${folder}`, place));
  }
}
