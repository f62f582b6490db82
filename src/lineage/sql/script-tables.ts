import { type Dataset, datasetKey, nameOf } from "../../model/dataset.ts";
import type { Catalog } from "./analysis.ts";
import { isTemporaryName } from "./definitions.ts";
import type { Dialect } from "./dialects.ts";
import { MAX_FILLINGS, Unanalysable } from "./limits.ts";
import { pathKeys } from "./names.ts";
import { columnIn } from "./references.ts";
import {
  candidates,
  type Column,
  isColumn,
  isRest,
  type Item,
  newTrail,
  type Relation,
  restOf,
  type Trail,
  valuesOf,
  without,
} from "./relation.ts";
import { physicalTable } from "./result.ts";
import { mergeRests } from "./stacking.ts";
import type { Path, Step } from "./steps.ts";
import { distinctValues, unknown } from "./value.ts";
import type { Write } from "./writes.ts";

/** A lasting table that a script defines or writes. */
export interface Touched {
  dataset: Dataset;
  /** Absent unless the script defines them. */
  columns?: string[];
  /** By column, where the script gives them. */
  types: Map<string, string>;
  isView: boolean;
  /** Its name in the statement that makes it, if the script has one. */
  createdAs?: Path;
  writes: Relation[];
  /** The keys of the columns that those name. */
  written: Set<string>;
}

function withItems(held: Item[], added: Item[]): Item[] {
  const grown = new Map<string, Column>();
  for (const { name, values } of added.filter(isColumn)) {
    const known = grown.get(name.key) ?? columnIn(held, name);
    const all = distinctValues([...(known?.values ?? []), ...values]);
    if (all.length > MAX_FILLINGS) {
      throw new Unanalysable(
        `The temporary column ${name.spelling} is filled in more than ${MAX_FILLINGS} ways. Use a lasting table`,
      );
    }
    grown.set(name.key, { name: known?.name ?? name, values: all });
  }
  const fresh = [...grown.values()].filter(
    ({ name }) => candidates(held, name).columns.length === 0,
  );
  const kept = held.map((item) => (isColumn(item) && grown.get(item.name.key)) || item);
  const items = [
    ...without(
      kept,
      fresh.map(({ name }) => name.key),
    ),
    ...fresh,
  ];
  const rests = added.filter(isRest);
  if (rests.length === 0) return items;
  // A star with no schema may have filled any column that is still empty.
  const filled = items.filter((item) => valuesOf(item).length > 0);
  return [...filled.filter(isColumn), mergeRests([...filled.filter(isRest), ...rests])];
}

/** The tables as they stand at one point of a script. */
export class ScriptTables {
  readonly touched = new Map<string, Touched>();
  /** Tables that will be gone when the script ends. Reading one reads what was put into it. */
  readonly #passing = new Map<string, Relation>();
  readonly #catalog: Catalog;
  readonly #dialect: Dialect;
  #statement: Step | undefined;

  constructor(catalog: Catalog, dialect: Dialect) {
    this.#catalog = catalog;
    this.#dialect = dialect;
  }

  keyOf(path: Path): string {
    return pathKeys(isTemporaryName(path) ? path.slice(-1) : path, this.#dialect).join("\0");
  }

  startStatement(step: Step): void {
    this.#statement = step;
  }

  /** The same rows, as the present statement writes them. */
  #signed(rows: Relation, ...earlier: Trail[]): Relation {
    return { ...rows, trail: { ...newTrail(rows.trail, ...earlier), statement: this.#statement } };
  }

  isPassing(path: Path): boolean {
    return this.#passing.has(this.keyOf(path)) || isTemporaryName(path);
  }

  #lasting(path: Path): Relation {
    const table = this.#catalog(path);
    const { columns, written } = this.touched.get(datasetKey(table.dataset)) ?? {};
    const relation = physicalTable(
      columns ? { dataset: table.dataset, columns } : table,
      this.#dialect,
    );
    const items = relation.items.map((item) => (isRest(item) ? { ...item, holds: written } : item));
    return { ...relation, items };
  }

  read(path: Path): Relation {
    const passing = this.#passing.get(this.keyOf(path));
    if (passing) return passing;
    if (!isTemporaryName(path) || this.#dialect === "snowflake") return this.#lasting(path);
    const reason = `The temporary table ${path.at(-1)?.name} is not filled in this script`;
    return { items: [restOf(unknown(reason))], trail: { ...newTrail(), gaps: [reason] } };
  }

  #touch(path: Path): Touched {
    const dataset = nameOf(this.#catalog(path).dataset);
    const touched = this.touched.get(datasetKey(dataset)) ?? {
      dataset,
      types: new Map(),
      isView: false,
      writes: [],
      written: new Set(),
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
      this.#passing.set(this.keyOf(path), this.#signed(relation));
      return;
    }
    this.#passing.delete(this.keyOf(path));
    const touched = this.#touch(path);
    touched.isView = as === "view";
    touched.createdAs = path;
    if (shape.length > 0 && shape.every(isColumn))
      touched.columns = shape.map(({ name }) => name.spelling);
    for (const { name } of shape.filter(isColumn))
      if (name.type) touched.types.set(name.spelling, name.type);
    if (rows) this.#record(touched, rows);
  }

  #record(touched: Touched, rows: Relation): void {
    touched.writes.push(this.#signed(rows));
    for (const { name } of rows.items.filter(isColumn)) touched.written.add(name.key);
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
    this.#passing.set(this.keyOf(table), this.#signed({ ...held, items }, relation.trail));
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
    if (passing) this.#passing.set(this.keyOf(path), { ...passing, items: change(passing.items) });
    if (passing || isTemporaryName(path)) return;
    const { items } = this.read(path);
    if (!items.every(isColumn)) return;
    this.#touch(path).columns = change(items)
      .filter(isColumn)
      .map(({ name }) => name.spelling);
  }
}
