import type { Sql } from "../../engine/sql.ts";
import { quoteName } from "../../engine/sql.ts";
import type { TableName } from "../../model/dataset.ts";
import { RowprintError } from "../../model/errors.ts";
import { nearest } from "../../model/spelling.ts";
import type { TargetColumn } from "../../model/target.ts";
import { evolvedColumns } from "../../shape/evolution.ts";
import { keysOf } from "../../shape/names.ts";
import { formatPath, meansPath, parsePath } from "../../shape/paths.ts";
import type { PreparedCommit } from "../commit.ts";

/** A table as it will be after the commit, and the columns of it that a check names. */
export interface Subject {
  table: TableName;
  rows: Sql;
  columns: TargetColumn[];
  /** By which messages name a row. */
  key: string[];
}

export function tableSql({ schema, name }: TableName): Sql {
  return schema ? quoteName(schema, name) : quoteName(name);
}

/** Each column of the table and its children, with the paths by which a manifest may mean it. */
function namedColumns({ tables, commit: { state } }: PreparedCommit) {
  return tables.flatMap(({ target, evolution, route }, index) => {
    const { names } = state.children[index - 1] ?? state;
    const path = route.flatMap(keysOf);
    return evolvedColumns(target.columns, evolution).map((column) => {
      const source = names.find(([, name]) => name === column.name)?.[0] ?? column.name;
      const paths = [
        [...path, column.name],
        [...path, ...keysOf(source)],
      ];
      return { table: target.table, column, paths };
    });
  });
}

/** Undefined while the table does not exist, as after a first load of nothing. */
export function subjectOf(written: string[], prepared: PreparedCommit): Subject | undefined {
  const all = namedColumns(prepared);
  const root = prepared.commit.target.table;
  // Lists that have all been empty have no child table yet.
  const isAwaited = (name: string) => {
    const [field = "", ...rest] = parsePath(name);
    const { names, children, untyped } = prepared.commit.state;
    const [source, column = ""] = names.find(([each]) => meansPath(field, [each])) ?? [];
    const isEmpty =
      untyped.includes(column) || !all.some((each) => each.column.name.startsWith(column));
    return (
      rest.length > 0 &&
      source !== undefined &&
      isEmpty &&
      !children.some(({ route }) => route[0] === source)
    );
  };
  if (all.length === 0 || written.some(isAwaited)) return undefined;
  const found = written.map((name) => {
    const match =
      all.find(({ paths }) => formatPath(paths[1] ?? []) === name) ??
      all.find(({ paths }) => formatPath(paths[0] ?? []) === name) ??
      all.find(({ paths }) => paths.some((path) => meansPath(name, path)));
    if (match) return match;
    const known = all.map(({ paths }) => formatPath(paths[0] ?? []));
    const guess = nearest(name, known);
    throw new RowprintError("source", `the table has no column ${name}`, {
      hint: guess ? `Did you mean ${guess}?` : `Its columns are: ${known.slice(0, 20).join(", ")}.`,
    });
  });
  const table = found[0]?.table ?? root;
  if (found.some((each) => each.table.name !== table.name)) {
    throw new RowprintError("source", "its columns are in different tables", {
      hint: "Join them in a check of type sql.",
    });
  }
  return {
    table,
    rows: tableSql(table),
    columns: found.map(({ column }) => column),
    key: table.name === root.name ? prepared.layout.key.map(({ name }) => name) : [],
  };
}
