import { type Dataset, datasetKey, nameOf } from "../../model/dataset.ts";
import type { Catalog, KnownTable } from "./analysis.ts";
import { isTemporaryName } from "./definitions.ts";
import type { Dialect } from "./dialects.ts";
import { pathKeys } from "./names.ts";
import { columnIn } from "./references.ts";
import {
  isColumn,
  isRest,
  type Item,
  newTrail,
  type Relation,
  restOf,
  valuesOf,
} from "./relation.ts";
import { physicalTable } from "./result.ts";
import { mergeRests } from "./stacking.ts";
import { replaced } from "./star.ts";
import type { Path, Step } from "./steps.ts";
import { distinctValues, unknown } from "./value.ts";
import type { Write } from "./writes.ts";

/** A lasting table that a script defines or writes. */
export interface Touched {
  dataset: Dataset;
  /** Absent unless the script defines them. */
  columns?: string[];
  isView: boolean;
  writes: Relation[];
  steps: Set<Step>;
}

/** A table that will be gone when the script ends. Reading it reads what was put into it. */
interface Passing {
  relation: Relation;
  steps: Step[];
}

function withItems(held: Item[], added: Item[]): Item[] {
  let items = held;
  for (const item of added.filter(isColumn)) {
    const known = columnIn(items, item.name);
    const values = distinctValues([...(known?.values ?? []), ...item.values]);
    items = replaced(items, item.name.key, { name: known?.name ?? item.name, values });
  }
  const rests = added.filter(isRest);
  if (rests.length === 0) return items;
  // A star with no schema may have filled any column that is still empty.
  const filled = items.filter((item) => valuesOf(item).length > 0);
  return [...filled.filter(isColumn), mergeRests([...filled.filter(isRest), ...rests])];
}

/** The tables as they stand at one point of a script. */
export class ScriptTables {
  readonly touched = new Map<string, Touched>();
  readonly #passing = new Map<string, Passing>();
  readonly #catalog: Catalog;
  readonly #dialect: Dialect;
  /** The statements that filled the passing tables which the present one has read. */
  #behind = new Set<Step>();

  constructor(catalog: Catalog, dialect: Dialect) {
    this.#catalog = catalog;
    this.#dialect = dialect;
  }

  keyOf(path: Path): string {
    return pathKeys(isTemporaryName(path) ? path.slice(-1) : path, this.#dialect).join("\0");
  }

  startStatement(step: Step): void {
    this.#behind = new Set([step]);
  }

  isPassing(path: Path): boolean {
    return this.#passing.has(this.keyOf(path)) || isTemporaryName(path);
  }

  #known(path: Path): KnownTable {
    const table = this.#catalog(path);
    const columns = this.touched.get(datasetKey(table.dataset))?.columns;
    return columns ? { dataset: table.dataset, columns } : table;
  }

  read(path: Path): Relation {
    const passing = this.#passing.get(this.keyOf(path));
    for (const step of passing?.steps ?? []) this.#behind.add(step);
    if (passing) return passing.relation;
    if (!isTemporaryName(path) || this.#dialect === "snowflake")
      return physicalTable(this.#known(path), this.#dialect);
    const reason = `The temporary table ${path.at(-1)?.name} is not filled in this script`;
    return { items: [restOf(unknown(reason))], trail: { ...newTrail(), gaps: [reason] } };
  }

  #touch(path: Path): Touched {
    const dataset = nameOf(this.#catalog(path).dataset);
    const touched = this.touched.get(datasetKey(dataset)) ?? {
      dataset,
      isView: false,
      writes: [],
      steps: new Set(),
    };
    this.touched.set(datasetKey(dataset), touched);
    return touched;
  }

  /** Makes a table anew. With `rows`, it is also written. */
  define(
    path: Path,
    shape: Item[],
    rows: Relation | undefined,
    as: "passing" | "table" | "view",
  ): void {
    if (as === "passing") {
      const empty = shape.map((item) => (isColumn(item) ? { ...item, values: [] } : restOf()));
      const relation = rows ?? { items: empty, trail: newTrail() };
      this.#passing.set(this.keyOf(path), { relation, steps: [...this.#behind] });
      return;
    }
    this.#passing.delete(this.keyOf(path));
    const touched = this.#touch(path);
    touched.isView = as === "view";
    if (shape.length > 0 && shape.every(isColumn))
      touched.columns = shape.map(({ name }) => name.spelling);
    if (rows) this.#record(touched, rows);
  }

  #record(touched: Touched, rows: Relation): void {
    touched.writes.push(rows);
    for (const step of this.#behind) touched.steps.add(step);
  }

  write({ table, relation, isAppend }: Write, isFleeting: boolean): void {
    if (!isFleeting && !this.isPassing(table)) {
      this.#record(this.#touch(table), relation);
      return;
    }
    const isNew = isAppend && !this.#passing.has(this.keyOf(table));
    if (isNew)
      this.define(
        table,
        isTemporaryName(table) ? [restOf()] : this.read(table).items,
        undefined,
        "passing",
      );
    const held = this.read(table);
    const items = withItems(held.items, relation.items);
    this.#passing.set(this.keyOf(table), {
      relation: { ...held, items, trail: newTrail(held.trail, relation.trail) },
      steps: [...this.#behind],
    });
  }

  /** Gives a passing table's rows, and forgets it. */
  take(path: Path): Relation | undefined {
    const relation = this.#passing.has(this.keyOf(path)) ? this.read(path) : undefined;
    this.#passing.delete(this.keyOf(path));
    return relation;
  }

  /** Applies a change of columns to a table that this script has defined. */
  alter(path: Path, change: (items: Item[]) => Item[]): void {
    const passing = this.#passing.get(this.keyOf(path));
    if (passing) passing.relation = { ...passing.relation, items: change(passing.relation.items) };
    if (passing || isTemporaryName(path)) return;
    const { items } = this.read(path);
    if (!items.every(isColumn)) return;
    this.#touch(path).columns = change(items)
      .filter(isColumn)
      .map(({ name }) => name.spelling);
  }
}
