import { type Rows, selectRows } from "../engine/rows.ts";
import { nameList, quoteName, sameKey, type Sql } from "../engine/sql.ts";
import { findColumn } from "../model/target.ts";
import type { Column } from "../model/types.ts";
import type { ChangeSet } from "../strategies/strategy.ts";

function withValues(rows: Sql, columns: Column[], key: string[], values: Rows): Sql {
  if (values.count === 0) return rows;
  const list = columns.map(({ name }) => {
    const column = quoteName(name);
    const value = findColumn(values.columns, name)
      ? `case when "#updated" then s.${column} else t.${column} end`
      : `t.${column}`;
    return `${value} as ${column}`;
  });
  return `(select ${list.join(", ")} from (select *, row_number() over () as "#order" from ${rows}) t
    left join (select *, true as "#updated" from ${selectRows(values)}) s on ${sameKey(key, "s", "t")}
    order by "#order")`;
}

/** The rows as the change set's deletes, marks and updates leave them. */
export function withChanges(
  rows: Sql,
  columns: Column[],
  { key, mark, update, delete: removed }: ChangeSet,
): Sql {
  const kept =
    removed.count > 0
      ? `(from ${rows} anti join ${selectRows(removed)} using (${nameList(key)}))`
      : rows;
  return withValues(withValues(kept, columns, key, mark), columns, key, update);
}

/** A subquery of the keys whose stored rows change or go, if there are any. */
export function changedKeys({ key, mark, update, delete: removed }: ChangeSet): Sql | undefined {
  const keys = [mark, update, removed]
    .filter(({ count }) => count > 0)
    .map((each) => `select ${nameList(key)} from ${selectRows(each)}`);
  return keys.length > 0 ? `(${keys.join(" union all ")})` : undefined;
}
