import { z } from "zod";
import type { Rows } from "../../../engine/rows.ts";
import { StoredType } from "../../../model/table-state.ts";
import { findColumn, noTable } from "../../../model/target.ts";
import type { TableChange } from "../../sink.ts";
import type { Properties } from "../format/metadata.ts";
import { columnsOf, loadSummary, parseProperty, sequenceProperty } from "../properties.ts";
import type { Table } from "../table.ts";
import { Overtaken, type Tables } from "../tables.ts";
import { backOff, commitPlans, place, type Placed, upload } from "./commit.ts";
import { baseOf, metadataAfter, planChange, type Planning } from "./plan.ts";

// Where a catalog cannot commit tables together, the parent's commit decides, and says what each
// child is owed. Any later writer can then apply that, whatever has happened to the child's files.

const OWED = "rowprint.owed-to-children";
/** On a child: the version of its parent's state that it has caught up with. */
const CAUGHT_UP = "rowprint.parent-version";
const ATTEMPTS = 8;

const Columns = z.array(z.object({ name: z.string(), type: StoredType }));
const StoredRows = z.object({ files: z.array(z.string()), columns: Columns, count: z.int() });

const Debt = z.object({
  name: z.string(),
  evolution: z.object({
    add: Columns,
    retype: z.array(z.object({ name: z.string(), from: StoredType, to: StoredType })),
    drop: z.array(z.string()),
  }),
  changes: z.object({
    replace: z.boolean(),
    key: z.array(z.string()),
    delete: StoredRows,
    mark: StoredRows,
    update: StoredRows,
    insert: StoredRows,
  }),
});
type Debt = z.infer<typeof Debt>;

const Owed = z.object({
  format: z.literal(1),
  load_id: z.string(),
  version: z.int(),
  children: z.array(Debt),
});
export type Owed = z.infer<typeof Owed>;

export const caughtUp = (child: Table, version: number): Properties => ({
  [CAUGHT_UP]: String(version),
  ...sequenceProperty(child),
});

export const owing = (owed: Owed): Properties => ({ [OWED]: JSON.stringify(owed) });

const hasCaughtUp = (child: Table | undefined, { version }: Owed) =>
  Number(child?.loaded.properties[CAUGHT_UP] ?? 0) >= version;

/** Puts beside a child's new files what else its change would need. */
export async function debtOf(
  { plan, table }: Placed,
  { evolution, changes }: TableChange,
): Promise<Debt> {
  const stored = async ({ files, columns, count }: Rows) => ({
    files: count > 0 ? [...(await upload(table, files)).values()] : [],
    columns: columns.map(({ name, type }) => ({ name, type })),
    count,
  });
  const insert = {
    files: plan.inserted.map(({ location }) => location),
    columns: columnsOf(metadataAfter(plan)).flatMap(({ name, type }) =>
      type ? { name, type } : [],
    ),
    count: changes.insert.count,
  };
  const [removed, mark, update] = [
    await stored(changes.delete),
    await stored(changes.mark),
    await stored(changes.update),
  ];
  return {
    name: plan.name.name,
    evolution,
    changes: { replace: changes.replace, key: changes.key, delete: removed, mark, update, insert },
  };
}

async function pay(
  planning: Planning,
  child: Table,
  { evolution, changes }: Debt,
  owed: Owed,
): Promise<void> {
  const { tables } = planning;
  const local = async (rows: Rows) => ({
    ...rows,
    files: await child.files.localPaths(rows.files),
  });
  const base = await baseOf(tables, child.name);
  const plan = await planChange(planning, {
    target: noTable(child.name),
    evolution: {
      ...evolution,
      add: evolution.add.filter(({ name }) => !base || !findColumn(columnsOf(base.metadata), name)),
    },
    changes: {
      ...changes,
      delete: await local(changes.delete),
      mark: await local(changes.mark),
      update: await local(changes.update),
      insert: await local(changes.insert),
    },
  });
  await commitPlans(tables, {
    placed: [await place(tables, plan)],
    notesOf: (table) => ({
      summary: loadSummary(owed.load_id, undefined),
      properties: caughtUp(table, owed.version),
    }),
    isIn: (table) => hasCaughtUp(table, owed),
    readsRows: true,
  });
}

/** The load whose rows some child table still lacks. */
export async function unfinishedLoad(tables: Tables, parent: Table): Promise<string | undefined> {
  const owed = parseProperty(parent, OWED, Owed);
  const children = await tables.all(
    owed?.children.map(({ name }) => ({ ...parent.name, name })) ?? [],
  );
  return owed && children.some((child) => child && !hasCaughtUp(child, owed))
    ? owed.load_id
    : undefined;
}

/** Gives each child what the parent's last load owes it, and then takes that off the parent. */
export async function finishChildren(planning: Planning, parent: Table): Promise<void> {
  const { tables } = planning;
  const owed = parseProperty(parent, OWED, Owed);
  if (!owed) return;
  const { mayHaveCommitted } = tables;
  const leftovers: [Table, string[]][] = [];
  try {
    for (const debt of owed.children) {
      for (let failures = 0; ; failures++) {
        // One that someone has dropped since is owed nothing.
        const [child] = await tables.reload([{ ...parent.name, name: debt.name }]);
        if (!child) break;
        if (hasCaughtUp(child, owed)) {
          const { delete: removed, mark, update } = debt.changes;
          leftovers.push([child, [removed, mark, update].flatMap(({ files }) => files)]);
          break;
        }
        await pay(planning, child, debt, owed).catch(async (error: unknown) => {
          if (!(error instanceof Overtaken) || failures >= ATTEMPTS) throw error;
          await backOff(failures, tables.signal);
        });
      }
    }
  } finally {
    tables.mayHaveCommitted = mayHaveCommitted;
  }
  // If this loses to another commit, the next writer finds that nothing is owed.
  const table = { ...parent.loaded, metadata: parent.metadata };
  await tables.catalog.commit(
    [{ table, updates: [{ action: "remove-properties", removals: [OWED] }] }],
    tables.signal,
  );
  tables.forget([parent.name]);
  for (const [child, files] of leftovers) await child.files.remove(files).catch(() => {});
}
