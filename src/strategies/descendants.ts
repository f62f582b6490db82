import { noRows, type Rows, selectRows, writeRows } from "../engine/rows.ts";
import { nameList, quoteName, type Sql } from "../engine/sql.ts";
import type { Role } from "../model/technical.ts";
import type { Column } from "../model/types.ts";
import { asColumns } from "../shape/evolution.ts";
import { type ChangeSet, type Descendant, insertOnly, type StrategyInput } from "./strategy.ts";

// A record's child rows go wherever its root row goes, whatever the strategy.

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

/** A query of the `#record`s whose child rows differ from those of the stored row with their id. */
export async function withOtherChildren(input: StrategyInput): Promise<Sql | undefined> {
  const { descendants } = input;
  const rootId = columnFor(input, "root_row_id")?.name;
  if (rootId === undefined || descendants.length === 0) return undefined;
  const root = quoteName(rootId);
  const stamps = new Set(
    input.technical
      .filter(({ role }) => !["parent_row_id", "list_index"].includes(role))
      .map(({ name }) => name),
  );
  const storedRows: (Sql | undefined)[] = [];
  for (const child of descendants)
    storedRows.push(child.hasRows ? await child.stored() : undefined);
  const hashes = descendants.map(({ staged, columns }, index) => {
    const stored = storedRows[index];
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

/** What child rows share with their root: its period, and its mark of deletion. */
const SHARED: Role[] = [
  "valid_from_at",
  "valid_to_at",
  "is_current",
  "deleted_at",
  "deleted_marker",
];

function writtenChildren(
  input: StrategyInput,
  root: ChangeSet,
  staged: Rows,
): Promise<Rows> | Rows {
  const shared = input.technical
    .filter(({ role }) => SHARED.includes(role))
    .map(({ name }) => name);
  const written = [root.insert, root.update].filter(({ count }) => count > 0);
  const writesAll = root.insert.count + root.update.count === input.staged.count;
  if (staged.count === 0 || (writesAll && shared.length === 0)) return staged;
  if (written.length === 0) return noRows(staged.columns);
  const roots = written.map(
    (rows) => `select ${nameList(["#record", ...shared])} from ${selectRows(rows)}`,
  );
  const own = `select * ${shared.length > 0 ? `exclude (${nameList(shared)})` : ""} from ${selectRows(staged)}`;
  const query = `from (${own}) join (${roots.join(" union all ")}) using ("#record")`;
  return writeRows(input.db, query, staged.columns, input.newPath());
}

/** What the root's changes mean for each of its child tables. */
export async function descendantChanges(
  input: StrategyInput,
  root: ChangeSet,
  descendants: Descendant[],
): Promise<ChangeSet[]> {
  if (descendants.length === 0) return [];
  const outgoing = await outgoingRoots(input, root);
  const isVersion = (role: Role) => role === "root_row_id" || role === "valid_from_at";
  const key = input.technical.filter(({ role }) => isVersion(role)).map(({ name }) => name);
  const isForChildren = (name: string) =>
    key.includes(name) ||
    (!root.key.includes(name) && input.technical.some((column) => column.name === name));
  const mark = {
    ...root.mark,
    columns: root.mark.columns.filter(({ name }) => isForChildren(name)),
  };
  const changes: ChangeSet[] = [];
  for (const { staged, hasRows } of descendants) {
    const { changes: inserts } = insertOnly(await writtenChildren(input, root, staged));
    changes.push({
      ...inserts,
      key,
      replace: root.replace,
      ...(hasRows && { delete: outgoing, mark }),
    });
  }
  return changes;
}
