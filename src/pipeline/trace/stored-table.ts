import type { Session } from "../../engine/session.ts";
import { quoteName } from "../../engine/sql.ts";
import { readJson } from "../../engine/user-query.ts";
import type { TableName } from "../../model/dataset.ts";
import type { ColumnState, TableState } from "../../model/table-state.ts";
import { namesOfRole, type Role } from "../../model/technical.ts";
import type { Column } from "../../model/types.ts";
import { snakeCase } from "../../shape/names.ts";
import { routeKey } from "../../shape/survey.ts";
import type { Queries } from "../../sinks/queries.ts";
import type { OpenSink } from "../../sinks/sink.ts";
import { qualified } from "../models/binding.ts";
import type { Row } from "./result.ts";

/** What rowprint keeps of a table that it loaded. A child has its root's `state`. */
export interface Loaded {
  table: TableName;
  root: TableName;
  parent?: TableName;
  state: TableState;
  names: ColumnState["names"];
}

export async function loadedTables(open: OpenSink): Promise<Loaded[]> {
  return (await open.states()).flatMap(({ table: root, state }) => {
    const parentOf = (route: string[]) =>
      state.children.find((other) => routeKey(other.route) === routeKey(route.slice(0, -1)))
        ?.name ?? root.name;
    return [
      { table: root, root, state, names: state.names },
      ...state.children.map(({ name, route, names }) => ({
        table: { ...root, name },
        root,
        parent: { ...root, name: parentOf(route) },
        state,
        names,
      })),
    ];
  });
}

/** A row's values as DuckDB prints them, by column. */
export type Texts = Map<string, string | null>;

export interface StoredRow {
  values: Row;
  texts: Texts;
  /** What was read beside it. */
  label: string;
}

/** A table of the sink, read in the sink's own dialect. */
export class StoredTable {
  readonly table: TableName;
  readonly columns: Column[];
  readonly loaded: Loaded | undefined;

  constructor(table: TableName, columns: Column[], loaded: Loaded | undefined) {
    this.table = table;
    this.columns = columns;
    this.loaded = loaded;
  }

  /** The name of its column in the first of these roles that it has. */
  technical(...roles: Role[]): string | undefined {
    return roles
      .flatMap(namesOfRole)
      .find((name) => this.columns.some((column) => column.name === name));
  }

  get idColumn(): string | undefined {
    return this.technical("row_id", "key_id");
  }

  stamp({ texts }: StoredRow, role: Role): string | null {
    return texts.get(this.technical(role) ?? "") ?? null;
  }

  /** The source's names and its own, of the key's columns. */
  get key(): [source: string, name: string][] {
    const key = this.loaded?.parent ? [] : (this.loaded?.state.checkpoints[0]?.settings.key ?? []);
    const named = key.flatMap(
      (part) =>
        this.loaded?.names
          .filter(([source]) => (snakeCase(source) || source) === part)
          .slice(0, 1) ?? [],
    );
    return named.length === key.length ? named : [];
  }

  /** SQL for a hash of all of a row. Its id would not do: rows that repeat a key share it, even in one load. */
  fingerprint(alias: string): string {
    const all = this.columns.map(({ name }) => `${alias}.${quoteName(name)}`);
    const exists = all.map((value) => `${value} is not null`).join(" or ");
    return `case when ${exists} then md5(cast(row(${all.join(", ")}) as text)) end`;
  }

  /** In the order of their keys. Under `limit`, which rows are read is left to the sink. */
  async read(
    { db, queries }: { db: Session; queries: Queries },
    condition: string,
    { limit, label = "''" }: { limit?: number; label?: string } = {},
  ): Promise<StoredRow[]> {
    const { columns } = this;
    const list = [...columns.map(({ name }) => quoteName(name)), `cast(${label} as text)`];
    const from = await queries.load(
      `select ${list.join(", ")} from ${qualified(this.table)} where (${condition}\n) ${limit ? `limit ${limit}` : ""}`,
    );
    const order = this.key.map(
      ([, name]) => `c${columns.findIndex((column) => column.name === name)}`,
    );
    const rows = await readJson(
      db,
      `select *, cast(columns(*) as text) from (select * from ${from} ${order.length > 0 ? `order by ${order.join(", ")}` : ""})`,
    );
    return rows.map((row) => {
      const texts = row.slice(list.length).map((text) => (typeof text === "string" ? text : null));
      return {
        values: Object.fromEntries(columns.map(({ name }, at) => [name, row[at] ?? null])),
        texts: new Map(columns.map(({ name }, at) => [name, texts[at] ?? null])),
        label: texts.at(-1) ?? "",
      };
    });
  }
}
