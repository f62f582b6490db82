import { z } from "zod";
import { formatTable, type TableName } from "./dataset.ts";
import { RowprintError } from "./errors.ts";
import { parseType } from "./types.ts";

const FORMAT = 1;

export const StoredType = z.string().transform((text, context) => {
  const type = parseType(text);
  if (type) return type;
  context.addIssue(`unknown type ${text}`);
  return z.NEVER;
});

const SourceIdentity = z.object({
  type: z.string(),
  address: z.string(),
  id: z.string().optional(),
  table: z.object({ schema: z.string(), name: z.string() }).optional(),
});
export type SourceIdentity = z.infer<typeof SourceIdentity>;

/** What gives a checkpoint its meaning. Column names are in snake_case, however they were written. */
const Settings = z.object({
  key: z.array(z.string()),
  cursor_column: z.string().nullable(),
  /** Hashes, since a variable may have put a secret in the text. */
  filter: z.string().nullable(),
  query: z.string().nullable(),
  /** Such as `flat` or `nested tables`. */
  normalization: z.string(),
});
export type CheckpointSettings = z.infer<typeof Settings>;

const Checkpoint = z.object({
  source: SourceIdentity,
  /** The table's version when this source last committed. */
  counter: z.int(),
  load_id: z.string(),
  pipeline: z.string(),
  mode: z.string(),
  /** The table holds versions or marked rows, which no source could give again. */
  keeps_history: z.boolean().default(false),
  /** A backfill with no key has loaded it. */
  replaced_ranges: z.boolean(),
  settings: Settings,
  /** An unfinished backfill: what it covers, and how many of its chunks are committed. */
  backfill: z.object({ plan: z.string(), done: z.int() }).optional(),
  cursor: z.object({ value: z.string(), type: StoredType }).nullable(),
  /** The columns of this source's first rows: those that all of its rows in the target have. */
  first_columns: z.array(z.string()),
  /** The source's own account of how far it has read. */
  position: z.json(),
});
export type Checkpoint = z.infer<typeof Checkpoint>;

const ColumnState = z.object({
  /** Source name and target name. It only grows. */
  names: z.array(z.tuple([z.string(), z.string()])),
  /** Columns that have held only NULL so far, so that their type is still open. */
  untyped: z.array(z.string()),
  /** Columns that the source had, and no longer has. */
  dropped: z.array(z.string()),
  /** A column, and how its source spells dates or numbers. */
  spellings: z.array(z.tuple([z.string(), z.string()])),
});
export type ColumnState = z.infer<typeof ColumnState>;

export const NO_COLUMNS: ColumnState = { names: [], untyped: [], dropped: [], spellings: [] };

/** `route` is the source's fields that lead from the record to this table's rows. */
const ChildState = ColumnState.extend({ route: z.array(z.string()), name: z.string() });

export const TableState = ColumnState.extend({
  format: z.literal(FORMAT),
  /** Grows by one with each commit. */
  version: z.int(),
  /** rowprint created or adopted the table, and so may remove rows from it. */
  owned: z.boolean(),
  /** The source after which the table was named, if the manifest gave no name. */
  named_for: SourceIdentity.optional(),
  children: z.array(ChildState),
  /** Paths and their masks, and a fingerprint of the key of those that hash. */
  masks: z.object({
    key: z.string().nullable(),
    columns: z.array(z.tuple([z.string(), z.string()])),
  }),
  checkpoints: z.array(Checkpoint),
});

/** All that rowprint knows of a table and its children. The sink commits it together with the rows. */
export type TableState = z.infer<typeof TableState>;

export const NO_STATE: TableState = {
  format: FORMAT,
  version: 0,
  owned: false,
  ...NO_COLUMNS,
  children: [],
  masks: { key: null, columns: [] },
  checkpoints: [],
};

export function unreadableState(table: TableName, place: string, cause: unknown): RowprintError {
  return new RowprintError(
    "state",
    `The checkpoint of ${formatTable(table)} in ${place} cannot be read`,
    {
      hint: "If a newer rowprint wrote it, upgrade. If it is damaged, restore it from a backup, or remove it and run with --full-refresh and sink.options.adopt: true.",
      cause,
    },
  );
}

/** Fails rather than start again from nothing. `place` says where the text was kept. */
export function parseTableState(text: string, table: TableName, place: string): TableState {
  try {
    return TableState.parse(JSON.parse(text));
  } catch (cause) {
    throw unreadableState(table, place, cause);
  }
}

export function isSameSource(a: SourceIdentity, b: SourceIdentity): boolean {
  return a.type === b.type && a.address === b.address && a.id === b.id;
}

export function checkpointOf(state: TableState, source: SourceIdentity): Checkpoint | undefined {
  return state.checkpoints.find((checkpoint) => isSameSource(checkpoint.source, source));
}
