import { noRows, type Rows, selectRows, writeRows } from "../engine/rows.ts";
import { nameList, quoteName, type Sql } from "../engine/sql.ts";
import type { Role } from "../model/technical.ts";
import type { Column } from "../model/types.ts";
import { asColumns } from "../shape/evolution.ts";
import { type ChangeSet, insertOnly, type StrategyInput } from "./strategy.ts";

// A record's child rows go wherever its root row goes, whatever the strategy.

export interface Descendant {
  staged: Rows;
  /** Its columns after the commit. */
  columns: Column[];
  /** The target's rows, with those columns; absent if none will outlive the commit. */
  stored: Sql | undefined;
}

function columnFor({ technical }: StrategyInput, role: Role): Column | undefined {
  return technical.find((column) => column.role === role);
}

/** A query of the `#record`s that the changes write. */
export function writtenRecords({ insert, update }: ChangeSet): Sql {
  const parts = [insert, update]
    .filter(({ count }) => count > 0)
    .map((rows) => `select "#record" from ${selectRows(rows)}`);
  return parts.join(" union all ") || `select null::bigint as "#record" limit 0`;
}

/** `StrategyInput.withOtherChildren`. */
export function withOtherChildren(
  input: StrategyInput,
  descendants: Descendant[],
): Sql | undefined {
  const rootId = columnFor(input, "root_row_id")?.name;
  if (rootId === undefined || descendants.length === 0) return undefined;
  const root = quoteName(rootId);
  const stamps = new Set(
    input.technical
      .filter(({ role }) => !["parent_row_id", "list_index"].includes(role))
      .map(({ name }) => name),
  );
  const hashes = descendants.map(({ staged, stored, columns }, index) => {
    const content = columns.filter(({ name }) => !stamps.has(name));
    const hash = `hash(${index}, ${nameList(content.map(({ name }) => name))})::hugeint as "#hash"`;
    const stagedRows = asColumns(selectRows(staged), staged.columns, [
      ...content,
      { name: "#record", type: "bigint" },
    ]);
    return {
      staged: staged.count > 0 ? [`select "#record", ${hash} from ${stagedRows}`] : [],
      stored: stored
        ? [
            `select ${root}, ${hash} from ${stored} semi join ${selectRows(input.staged)} using (${root})`,
          ]
        : [],
    };
  });
  const digests = (parts: Sql[], by: Sql, type: Sql) =>
    `(select ${by}, sum("#hash") as "#digest" from (${[`select null::${type} as ${by}, 0 as "#hash"`, ...parts].join(" union all ")}) group by all)`;
  return `select "#record" from ${selectRows(input.staged)}
    left join ${digests(
      hashes.flatMap(({ staged }) => staged),
      `"#record"`,
      "bigint",
    )} s using ("#record")
    left join ${digests(
      hashes.flatMap(({ stored }) => stored),
      root,
      "text",
    )} t using (${root})
    where s."#digest" is distinct from t."#digest"`;
}

/** The stored ids of the root rows that the changes overwrite or remove. They may differ from the staged ones. */
async function outgoingRoots(
  input: StrategyInput,
  { key, update, delete: removed }: ChangeSet,
): Promise<Rows> {
  const { db, stored, newPath } = input;
  const rootId = columnFor(input, "root_row_id");
  const keys = [update, removed]
    .filter(({ count }) => count > 0)
    .map((rows) => `select ${nameList(key)} from ${selectRows(rows)}`);
  if (!stored || !rootId || keys.length === 0) return noRows([]);
  const query = `select distinct ${quoteName(rootId.name)} from ${stored} semi join (${keys.join(" union all ")}) using (${nameList(key)})`;
  return writeRows(db, query, [{ name: rootId.name, type: rootId.type }], newPath());
}

/** What the root's changes mean for each of its child tables. */
export async function descendantChanges(
  input: StrategyInput,
  root: ChangeSet,
  descendants: Descendant[],
): Promise<ChangeSet[]> {
  if (descendants.length === 0) return [];
  const outgoing = await outgoingRoots(input, root);
  const writesAll = root.insert.count + root.update.count === input.staged.count;
  const changes: ChangeSet[] = [];
  for (const { staged, stored } of descendants) {
    const kept = `from ${selectRows(staged)} semi join (${writtenRecords(root)}) using ("#record")`;
    const insert =
      writesAll || staged.count === 0
        ? staged
        : await writeRows(input.db, kept, staged.columns, input.newPath());
    const removals = stored
      ? { key: outgoing.columns.map(({ name }) => name), delete: outgoing }
      : {};
    changes.push({ ...insertOnly(insert).changes, ...removals, replace: root.replace });
  }
  return changes;
}
