import type { Catalog, NamePart } from "./analysis.ts";
import type { Scope, Source } from "./context.ts";
import type { Dialect } from "./dialects.ts";
import { analyseInsert, analyseInserts } from "./insert.ts";
import { Unanalysable } from "./limits.ts";
import { analyseMerge } from "./merge.ts";
import { aliasFrom, type Name, nameFrom } from "./names.ts";
import type { Node, Parser } from "./parser.ts";
import { analyse, rootScope } from "./query.ts";
import { columnIn } from "./references.ts";
import {
  type Column,
  isColumn,
  type Item,
  newTrail,
  type Relation,
  restOf,
  valuesOf,
  without,
} from "./relation.ts";
import { parseStatement } from "./respell.ts";
import { returnedRows } from "./returning.ts";
import { ScriptTables } from "./script-tables.ts";
import { replaced } from "./star.ts";
import type { Path, Step } from "./steps.ts";
import type { Token } from "./tokens.ts";
import { analyseDelete, analyseUpdate } from "./update.ts";
import { constant, distinctValues, unknown } from "./value.ts";
import { placed, type Write } from "./writes.ts";

type StepOf<Kind> = Step & { kind: Kind };

function writesOf(scope: Scope, node: Node): Write[] | undefined {
  if ("insert" in node) return analyseInsert(scope, node.insert);
  if ("multitable_inserts" in node) return analyseInserts(scope, node.multitable_inserts);
  if ("update" in node) return analyseUpdate(scope, node.update);
  if ("delete" in node) return analyseDelete(scope, node.delete);
  return "merge" in node ? analyseMerge(scope, node.merge) : undefined;
}

export function unknownRows(reason: string): Relation {
  return { items: [restOf(unknown(reason))], trail: newTrail() };
}

/** Follows a script's steps, and keeps what its tables and variables hold. */
export class ScriptRun {
  readonly tables: ScriptTables;
  /** Whether a later step drops, renames or swaps this table, as of the present step. */
  isFleeting: (table: Path) => boolean = () => false;
  readonly #parser: Parser;
  readonly #dialect: Dialect;
  readonly #variables = new Map<string, Column>();
  /** Cursors, records, and a trigger's rows. */
  readonly #records = new Map<string, Relation>();

  constructor(parser: Parser, dialect: Dialect, catalog: Catalog) {
    this.tables = new ScriptTables(catalog, dialect);
    this.#parser = parser;
    this.#dialect = dialect;
  }

  #name({ name, isQuoted }: NamePart): Name {
    return nameFrom({ name, quoted: isQuoted }, this.#dialect);
  }

  #scope(): Scope {
    const scope = rootScope({
      parser: this.#parser,
      dialect: this.#dialect,
      variables: this.#variables,
      table: (path) => this.tables.read(path),
      modify: (node, outer) => returnedRows(outer, node, this.#modify(outer, node)),
    });
    const sources = [...this.#records].map(([alias, relation]): Source => ({
      alias,
      path: [],
      relation,
    }));
    const ctes = new Map(
      [...this.#records].filter(([key]) => key === "inserted" || key === "deleted"),
    );
    return { ...scope, sources, ctes };
  }

  query(tokens: Token[]): Relation {
    return analyse(parseStatement(this.#parser, tokens, this.#dialect), this.#scope(), true);
  }

  #modify(scope: Scope, node: Node): Write[] {
    const writes = writesOf(scope, node);
    // Its CTEs may write, though it is a query.
    if (!writes) analyse(node, scope);
    for (const write of writes ?? []) this.write(write);
    return writes ?? [];
  }

  write(write: Write): void {
    this.tables.write(write, this.isFleeting(write.table));
  }

  create(
    { table, columns, partitions, like, isTemporary, isView }: StepOf<"create">,
    rows?: Relation,
  ): void {
    const names = columns.map(({ name, isQuoted, type }) => ({
      ...aliasFrom({ name, quoted: isQuoted }, this.#dialect),
      type,
    }));
    const declared = [...names, ...partitions.map((each) => this.#name(each))].map((name) => ({
      name,
      values: [],
    }));
    let written = rows;
    if (rows && names.length > 0 && this.#dialect !== "mysql") {
      const unlisted = rows.items.every(isColumn)
        ? rows.items.slice(names.length).map(({ name }) => name)
        : [];
      written = { items: placed(rows.items, [...names, ...unlisted]), trail: rows.trail };
    } else if (rows && isView) written = { items: placed(rows.items, names), trail: rows.trail };
    const own: Item[] = [...like.flatMap((path) => this.tables.read(path).items), ...declared];
    const keys = own.filter(isColumn).map(({ name }) => name.key);
    const added = without(written?.items ?? [], keys).filter(
      (item) => names.length === 0 || isColumn(item),
    );
    const shape = own.length + added.length > 0 ? [...own, ...added] : [restOf()];
    const isPassing = isTemporary || this.isFleeting(table);
    this.tables.define(table, shape, written, isPassing ? "passing" : isView ? "view" : "table");
  }

  #move(rows: Relation, to: Path): void {
    this.tables.define(to, rows.items, rows, this.isFleeting(to) ? "passing" : "table");
  }

  #swap({ table, other }: StepOf<"swap">): void {
    const [mine, theirs] = [this.tables.take(table), this.tables.take(other)];
    // Where one side was filled here, the other side's old rows are only being put away.
    const [forth, back] =
      mine || theirs ? [mine, theirs] : [this.tables.read(table), this.tables.read(other)];
    if (forth) this.#move(forth, other);
    if (back) this.#move(back, table);
  }

  #alterColumn(step: StepOf<"alter_column">): void {
    const [from, to] = [step.from && this.#name(step.from), step.to && this.#name(step.to)];
    this.tables.alter(step.table, (items) => {
      if (!to) return from ? without(items, [from.key]) : items;
      if (!from && items.some((item) => isColumn(item) && item.name.key === to.key)) return items;
      return replaced(items, (from ?? to).key, {
        name: to,
        values: (from && columnIn(items, from)?.values) ?? [],
      });
    });
  }

  /** A variable holds all that was ever assigned to it, since any branch may have run. */
  assign(variables: NamePart[], rows: Relation | undefined): void {
    for (const [at, variable] of variables.entries()) {
      const name = this.#name(variable);
      const item = rows?.items[variables.length === rows.items.length ? at : 0];
      const isOneToOne = variables.length === rows?.items.length;
      const given = isOneToOne && item ? valuesOf(item) : (rows?.items.flatMap(valuesOf) ?? []);
      const all = [...(this.#variables.get(name.key)?.values ?? []), ...given];
      const values = distinctValues(
        all.filter(({ inputs, gaps }) => inputs.length + gaps.length > 0),
      );
      this.#variables.set(name.key, {
        name,
        values: values.length > 0 ? values : [constant(name.spelling)],
      });
      if (rows && variables.length === 1) this.#records.set(name.key, rows);
    }
  }

  #enterRoutine(trigger: Path | undefined): void {
    this.#variables.clear();
    this.#records.clear();
    if (!trigger) return;
    for (const key of ["new", "old", "inserted", "deleted"])
      this.#records.set(key, this.tables.read(trigger));
  }

  /** Throws `Unanalysable` if the step's SQL cannot be understood. */
  run(step: Step): void {
    switch (step.kind) {
      case "create":
        return this.create(step, step.query && this.query(step.query));
      case "modify":
        return void this.#modify(
          this.#scope(),
          parseStatement(this.#parser, step.statement, this.#dialect),
        );
      case "assign": {
        const cursor = step.cursor && this.#records.get(this.#name(step.cursor).key);
        return this.assign(step.variables, step.query ? this.query(step.query) : cursor);
      }
      case "drop":
        return void this.tables.take(step.table);
      case "truncate":
        if (!this.tables.isPassing(step.table)) return undefined;
        return this.tables.define(
          step.table,
          this.tables.read(step.table).items,
          undefined,
          "passing",
        );
      case "rename":
        return this.#move(this.tables.take(step.table) ?? this.tables.read(step.table), step.other);
      case "swap":
        return this.#swap(step);
      case "alter_column":
        return this.#alterColumn(step);
      case "routine":
        return this.#enterRoutine(step.trigger);
      case "problem":
        throw new Unanalysable(step.message);
      case "query":
        return undefined;
    }
  }
}
