import { selectRows } from "../engine/rows.ts";
import { quoteName } from "../engine/sql.ts";
import { formatTable } from "../model/dataset.ts";
import { isSameSource } from "../model/table-state.ts";
import { findColumn } from "../model/target.ts";
import type { PreparedCommit } from "./commit.ts";
import type { LoadPlan } from "./load-plan.ts";
import type { Staged } from "./staging.ts";
import type { Workspace } from "./workspace.ts";

function rowCount(count: number): string {
  return `${count.toLocaleString("en-US")} ${count === 1 ? "row" : "rows"}`;
}

/** Warns of what the staged rows show, before they are committed. */
export async function remarkOnStaged(
  { engine, warn, signal }: Workspace,
  { task, checkpoint }: LoadPlan,
  { layout, cursor, rows }: Staged,
): Promise<void> {
  const say = (message: string) => warn(`${formatTable(task.table)}: ${message}`);
  for (const warning of layout.warnings) say(warning);
  if (!cursor || rows.count === 0) return;
  const nulls = await engine.session(
    (db) =>
      db.count(
        `select count(*) from ${selectRows(rows)} where ${quoteName(cursor.column)} is null`,
      ),
    signal,
  );
  if (nulls > 0) {
    say(
      `${rowCount(nulls)} with a NULL cursor (${cursor.column}). Such rows are loaded once, but read in every run.`,
    );
  }
  if (!checkpoint && cursor.type === "text" && !layout.cursor?.isUntyped) {
    say(
      `the cursor ${cursor.column} is text, so it is compared letter by letter: "10" comes before "9".`,
    );
  }
}

/** Tells what a commit did beyond its counts. */
export function remarkOnCommit(
  { reporter }: Workspace,
  { task }: LoadPlan,
  { commit, layout, outcome }: PreparedCommit,
): void {
  const { target, evolution, changes } = commit;
  const table = formatTable(task.table);
  const warn = (message: string) => reporter.warn(`${table}: ${message}`);
  const note = (message: string) => reporter.note(`${table}: ${message}`);

  const asText = layout.columns.filter(({ name, type, typed, declared }) => {
    const isNew = findColumn(evolution.add, name) ?? findColumn(evolution.retype, name);
    return (
      isNew &&
      !declared &&
      typed &&
      (typed.storedAsText || (type.startsWith("text") && typed.type !== type))
    );
  });
  if (asText.length > 0) {
    const list = asText.map(({ name, typed }) => `${name} (${typed?.nativeType})`).join(", ");
    warn(`stored as text, since the sink has no type that holds every value: ${list}.`);
  }
  if (target.columns.length > 0) {
    for (const { name, type } of evolution.add) note(`added the column ${name} (${type}).`);
    for (const { name, from, to } of evolution.retype)
      note(`changed the column ${name} from ${from} to ${to}.`);
    for (const name of evolution.drop) note(`dropped the column ${name}.`);
  }
  if (outcome.superseded > 0) {
    warn(`${rowCount(outcome.superseded)} lost to a newer row with the same key.`);
  }
  const others = changes.replace
    ? target.state.checkpoints.filter(({ source }) => !isSameSource(source, task.identity))
    : [];
  for (const { source } of others)
    note(`the refresh also replaced the rows from ${source.id ?? source.address}.`);
}
