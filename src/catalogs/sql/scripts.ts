import { setImmediate } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { analyseScript, type ScriptAnalysis } from "../../lineage/sql/analyse-script.ts";
import type { Catalog, NamePart } from "../../lineage/sql/analysis.ts";
import type { Dialect } from "../../lineage/sql/dialects.ts";
import { type Dataset, datasetKey } from "../../model/dataset.ts";
import { inDependencyOrder } from "../dependency-order.ts";
import type { Places } from "../places.ts";
import type { SqlFile } from "./files.ts";

export interface Script extends SqlFile, ScriptAnalysis {
  /** Its place among the files. */
  rank: number;
  /** The columns that other files gave it, by the key of each table that it asked about. */
  given: Map<string, string[] | undefined>;
}

type Columns = ScriptAnalysis["defined"][number]["columns"];

/** One round is enough unless files define each other's tables. */
const MAX_ROUNDS = 8;

/** Stands for the file itself, as the result of its bare query. */
const RESULT: NamePart[] = [{ name: "\0", isQuoted: true }];

export const datasetOfFile = ({ path }: SqlFile): Dataset => ({ namespace: "file", name: path });

/** Analyses files that may read each other's tables, whatever their order. */
export class Scripts {
  readonly all: Script[];
  readonly #dialect: Dialect;
  readonly #places: Places;
  /** By the key of a table. */
  readonly #definitions = new Map<string, Map<Script, Columns>>();

  private constructor(files: SqlFile[], dialect: Dialect, places: Places) {
    const unread = { targets: [], defined: [], problems: [] };
    this.all = files.map((file, rank) => ({ ...file, ...unread, rank, given: new Map() }));
    this.#dialect = dialect;
    this.#places = places;
  }

  static async analyse(files: SqlFile[], dialect: Dialect, places: Places, signal: AbortSignal) {
    const scripts = new Scripts(files, dialect, places);
    for (const script of scripts.all) await scripts.#analyse(script, signal);
    const created = scripts.all.flatMap(({ targets }) =>
      targets.flatMap(({ createdAs }) => (createdAs ? [createdAs] : [])),
    );
    if (created.filter((name) => places.setApart(name)).length > 0)
      for (const script of scripts.all) await scripts.#analyse(script, signal);
    const ordered = scripts.#inOrder();
    for (let round = 0; round < MAX_ROUNDS; round++)
      for (const script of ordered)
        if (scripts.#isStale(script)) await scripts.#analyse(script, signal);
    return scripts;
  }

  /** The last file that defines a table, and its columns with the types that any file gives them. */
  definitionOf(dataset: Dataset): { script: Script; columns: Columns } | undefined {
    const all = this.#definitionsOf(datasetKey(dataset));
    const typed = all.flatMap(([, columns]) => columns.filter(({ type }) => type));
    const types = new Map(typed.map(({ name, type }) => [name, type]));
    const [script, columns = []] = all.at(-1) ?? [];
    return (
      script && { script, columns: columns.map(({ name }) => ({ name, type: types.get(name) })) }
    );
  }

  #definitionsOf(key: string): [Script, Columns][] {
    return [...(this.#definitions.get(key) ?? [])].toSorted(([a], [b]) => a.rank - b.rank);
  }

  /** A file that defines or alters the table itself goes on from the files before it. */
  #columnsFor(script: Script, key: string): string[] | undefined {
    const all = this.#definitionsOf(key);
    const own = all.findIndex(([each]) => each === script);
    const [, columns] = (own === -1 ? all.at(-1) : (all[own - 1] ?? all[own + 1])) ?? [];
    return columns?.map(({ name }) => name);
  }

  #isStale(script: Script): boolean {
    return [...script.given].some(
      ([key, columns]) => !isDeepStrictEqual(columns, this.#columnsFor(script, key)),
    );
  }

  #inOrder(): Script[] {
    const makers = new Map<string, Script>();
    for (const script of this.all)
      for (const { dataset } of [...script.targets, ...script.defined])
        if (!makers.has(datasetKey(dataset))) makers.set(datasetKey(dataset), script);
    return inDependencyOrder(this.all, ({ given }) =>
      [...given.keys()].flatMap((key) => makers.get(key) ?? []),
    );
  }

  async #analyse(script: Script, signal: AbortSignal): Promise<void> {
    // The analysis never waits, and so would never hear an interrupt.
    await setImmediate();
    signal.throwIfAborted();
    const given: Script["given"] = new Map();
    const catalog: Catalog = (path) => {
      if (path === RESULT) return { dataset: datasetOfFile(script) };
      const { dataset, columns } = this.#places.table(path);
      const key = datasetKey(dataset);
      if (!given.has(key)) given.set(key, this.#columnsFor(script, key));
      return { dataset, columns: given.get(key) ?? columns };
    };
    const options = { dialect: this.#dialect, catalog, resultName: RESULT };
    const analysis = await analyseScript(script.text, options);
    for (const { dataset } of script.defined)
      this.#definitions.get(datasetKey(dataset))?.delete(script);
    for (const { dataset, columns } of analysis.defined) {
      const known = this.#definitions.get(datasetKey(dataset)) ?? new Map<Script, Columns>();
      this.#definitions.set(datasetKey(dataset), known.set(script, columns));
    }
    Object.assign(script, analysis, { given });
  }
}
