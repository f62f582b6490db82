import type { TableName } from "../../../model/dataset.ts";
import { findColumn } from "../../../model/target.ts";
import { evolvedColumns } from "../../../shape/evolution.ts";
import type { TableChange } from "../../sink.ts";
import type { ContentFile, Entry } from "../format/manifest.ts";
import type { Field, Metadata } from "../format/metadata.ts";
import { typedSpec } from "../format/schemas.ts";
import { idsOf } from "../format/types.ts";
import { applyUpdates, newMetadata } from "../format/updates.ts";
import { columnsOf, isDraft } from "../properties.ts";
import { isData } from "../read/deletes.ts";
import type { Contents, Table } from "../table.ts";
import type { Tables } from "../tables.ts";
import { FileWriter } from "./file-writer.ts";
import { type Layout, layoutUpdates } from "./layout.ts";
import { partitionFields } from "./partition-spec.ts";
import { changeRows, type DeleteMode, type FileChanges, rewrite } from "./row-changes.ts";
import { evolveFields } from "./schema-change.ts";

/** One table's share of a commit. */
export interface TablePlan {
  name: TableName;
  /** What it was worked out against; absent for a new table. */
  base: Table | undefined;
  layout: Layout;
  /** Every file that the table has goes. */
  replaces: boolean;
  /** Under compaction, each can be committed without the others. */
  steps: FileChanges[];
  /** Those of the added files that hold the change set's inserts. */
  inserted: ContentFile[];
  /** Present if no row changes: the sequence number that the rewritten rows keep. */
  compactedAt?: number;
}

export interface Planning {
  tables: Tables;
  newPath: () => string;
  deletes: DeleteMode;
  /** Absent, the table keeps its partitioning. */
  partitionBy?: string[];
}

const NO_TABLE = newMetadata("", [], {});

export async function baseOf(tables: Tables, name: TableName): Promise<Table | undefined> {
  const table = await tables.get(name);
  return table && !isDraft(table) ? table : undefined;
}

export function metadataAfter({ base, layout }: Pick<TablePlan, "base" | "layout">): Metadata {
  const before = base?.metadata ?? NO_TABLE;
  return applyUpdates(before, layoutUpdates(before, layout));
}

/** The table's layout after the evolution, and the fields whose ids it retires. */
export function planLayout(
  name: TableName,
  base: Table | undefined,
  evolution: TableChange["evolution"],
  partitionBy: string[] | undefined,
): { layout: Layout; replaced: Field[] } {
  const before = base?.metadata ?? NO_TABLE;
  const { fields, replaced } = evolveFields(name, before, evolution);
  const columns = evolvedColumns(columnsOf(before), evolution);
  const json = fields
    .filter((field) => findColumn(columns, field.name)?.type === "json")
    .map(({ id }) => id);
  const partitioning =
    partitionBy && fields.length > 0
      ? partitionFields(before, fields, partitionBy)
      : typedSpec(before).spec.fields;
  return { layout: { fields, json, partitioning }, replaced };
}

function mayHoldValues({ file }: Entry, field: Field): boolean {
  const { nulls, values } = file.columns.get(field.id) ?? {};
  return idsOf(field).length > 1 || nulls === undefined || nulls !== values;
}

/** Writes the files of a change, on local disk. */
export async function planChange(
  { tables, newPath, deletes, partitionBy }: Planning,
  { target: { table: name }, evolution, changes }: TableChange,
): Promise<TablePlan> {
  const base = await baseOf(tables, name);
  const { layout, replaced } = planLayout(name, base, evolution, partitionBy);
  const writer = new FileWriter({ db: tables.db, newPath }, name, metadataAfter({ base, layout }));
  const steps: FileChanges[] = [];
  const changesRows = [changes.delete, changes.mark, changes.update].some(({ count }) => count > 0);
  if (base && !changes.replace && (changesRows || replaced.length > 0)) {
    const contents = await base.contents();
    const data = contents.entries.filter(isData);
    // A column that has been NULL so far takes its new id with no rewrite.
    const losesValues = data.some((entry) => replaced.some((field) => mayHoldValues(entry, field)));
    steps.push(
      losesValues
        ? await rewrite(writer, contents, data, changes)
        : await changeRows(writer, contents, changes, deletes),
    );
  }
  const inserted = await writer.insert(changes.insert);
  return {
    name,
    base,
    layout,
    replaces: changes.replace,
    steps: [...steps, { added: inserted, removed: [] }],
    inserted,
  };
}

export const addedBy = ({ steps }: TablePlan) => steps.flatMap(({ added }) => added);

export function changesNothing(plan: TablePlan): boolean {
  const { base, layout, replaces, steps, compactedAt } = plan;
  if (!base) return layout.fields.length === 0;
  const movesFiles = steps.some(({ added, removed }) => added.length + removed.length > 0);
  return (
    !replaces &&
    !movesFiles &&
    compactedAt === undefined &&
    layoutUpdates(base.metadata, layout).length === 0
  );
}

export function addedEntries(plan: TablePlan, snapshotId: bigint, sequence: number): Entry[] {
  return addedBy(plan).map((file) => ({
    status: "added",
    snapshotId,
    sequence: plan.compactedAt ?? sequence,
    fileSequence: sequence,
    file,
  }));
}

export function removedBy({ steps }: TablePlan): Set<string> {
  return new Set(steps.flatMap(({ removed }) => removed.map(({ file }) => file.location)));
}

/** The table as if the plan were committed. */
export async function contentsAfter(tables: Tables, plan: TablePlan): Promise<Contents> {
  const { name, base, replaces } = plan;
  const metadata = metadataAfter(plan);
  const removed = removedBy(plan);
  const before = base && !replaces ? (await base.contents()).entries : [];
  return {
    name,
    metadata,
    files: base?.files ?? tables.newFiles(),
    entries: [
      ...before.filter(({ file }) => !removed.has(file.location)),
      ...addedEntries(plan, 0n, metadata["last-sequence-number"] + 1),
    ],
  };
}
