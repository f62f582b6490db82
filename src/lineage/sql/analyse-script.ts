import { type Dataset, datasetKey } from "../../model/dataset.ts";
import { distinctBy } from "../../model/lists.ts";
import type { Derivation } from "../derivation.ts";
import { createFrom } from "./actions.ts";
import type { AnalysisOptions } from "./analyse-query.ts";
import type { NamePart } from "./analysis.ts";
import { Cursor } from "./cursor.ts";
import type { Dialect } from "./dialects.ts";
import { MAX_SCRIPT_BYTES, Unanalysable } from "./limits.ts";
import { loadParser } from "./parser.ts";
import { newTrail } from "./relation.ts";
import { flatten, summarise } from "./result.ts";
import { ScriptRun, unknownRows } from "./script-run.ts";
import { readSteps } from "./script-steps.ts";
import type { Touched } from "./script-tables.ts";
import type { Path, Step } from "./steps.ts";

export interface ScriptOptions extends AnalysisOptions {
  /** The table that the last bare query defines, in a script that writes no other. */
  resultName?: NamePart[];
}

export interface ScriptTarget {
  dataset: Dataset;
  isView: boolean;
  /** Its name in the statement that makes it, if the script has one. */
  createdAs?: NamePart[];
  inputs: Dataset[];
  derivation: Derivation;
  /** Those that lead to it, through temporary tables too. */
  statements: { line: number; sql: string }[];
}

export interface ScriptAnalysis {
  targets: ScriptTarget[];
  /** The lasting tables that it creates or alters, where all their columns are known. */
  defined: { dataset: Dataset; columns: { name: string; type?: string }[] }[];
  /** Statements that could not be analysed at all. `isMarked` if what they fill is known, and says so. */
  problems: { line: number; message: string; isMarked?: true }[];
}

/** For each table, the stretches of steps after which it is dropped, renamed or swapped away. */
function fleetingSpans(
  steps: Step[],
  keyOf: (path: Path) => string,
): Map<string, [number, number][]> {
  const spans = new Map<string, [number, number][]>();
  const created = new Map<string, number>();
  let routineStart = 0;
  for (const [at, step] of steps.entries()) {
    if (step.kind === "routine") routineStart = at;
    if (step.kind === "create") created.set(keyOf(step.table), at);
    if (step.kind !== "drop" && step.kind !== "rename" && step.kind !== "swap") continue;
    for (const key of (step.kind === "swap" ? [step.table, step.other] : [step.table]).map(keyOf)) {
      const known = spans.get(key) ?? [];
      known.push([Math.max(created.get(key) ?? 0, routineStart, known.at(-1)?.[1] ?? 0), at]);
      spans.set(key, known);
    }
  }
  return spans;
}

/** The target of a write that the parser refused, if its first words name one. */
function namedTarget(step: Step & { kind: "modify" }, dialect: Dialect): Path {
  const cursor = new Cursor(step.statement, dialect);
  if (!cursor.take("INSERT INTO", "INSERT OVERWRITE INTO", "INSERT OVERWRITE", "MERGE INTO"))
    return [];
  cursor.take("TABLE");
  return cursor.path();
}

/** What a failed statement should have filled is marked, so that nothing downstream looks complete. */
function markUnknown(run: ScriptRun, step: Step, dialect: Dialect, reason: string): boolean {
  const relation = unknownRows(reason);
  if (step.kind === "create") run.create(step, relation);
  if (step.kind === "assign") run.assign(step.variables, relation);
  const table = step.kind === "modify" ? namedTarget(step, dialect) : [];
  if (table.length > 0) run.write({ table, relation, isAppend: true });
  return step.kind === "create" || table.length > 0;
}

function targetOf({ dataset, isView, createdAs, writes }: Touched): ScriptTarget[] {
  const items = writes.flatMap((write) => write.items);
  const trail = { ...newTrail(), earlier: writes.map((write) => write.trail) };
  const { inputs: read, columns: _, ...derivation } = summarise({ items, trail });
  const isOwn = (each: Dataset) => datasetKey(each) === datasetKey(dataset);
  const used = [
    ...derivation.mappings.flatMap(({ from }) => from),
    ...derivation.influences.map(({ from }) => from),
  ];
  const inputs = used.some(isOwn) ? read : read.filter((each) => !isOwn(each));
  // Such as a DELETE of old rows, or an INSERT of constants into unknown columns.
  if (items.length === 0 && inputs.every(isOwn)) return [];
  const statements = distinctBy(
    flatten(trail).flatMap(({ statement }) => statement ?? []),
    ({ line, sql }) => `${line} ${sql}`,
  ).map(({ line, sql }) => ({ line, sql }));
  return [
    {
      dataset,
      isView,
      createdAs,
      inputs,
      derivation,
      statements: statements.toSorted((a, b) => a.line - b.line),
    },
  ];
}

function withResult(steps: Step[], name: NamePart[] | undefined): Step[] {
  const last = steps.findLast((step) => step.kind === "query");
  if (!name || !last) return steps;
  return steps.map((step) =>
    step === last ? { ...last, ...createFrom(name, last.query, false) } : step,
  );
}

function follow(run: ScriptRun, steps: Step[], dialect: Dialect): ScriptAnalysis {
  const spans = fleetingSpans(steps, (path) => run.tables.keyOf(path));
  const problems: ScriptAnalysis["problems"] = [];
  for (const [at, step] of steps.entries()) {
    run.isFleeting = (path) =>
      spans.get(run.tables.keyOf(path))?.some(([from, to]) => from <= at && at < to) ?? false;
    run.tables.startStatement(step);
    try {
      run.run(step);
    } catch (error) {
      if (!(error instanceof Unanalysable)) throw error;
      const { line = step.line, message } = error;
      const isMarked = markUnknown(run, step, dialect, `Line ${line}: ${message}`);
      // A variable's value matters only if it reaches a table, and is reported there.
      if (step.kind !== "assign") problems.push({ line, message, ...(isMarked && { isMarked }) });
    }
  }
  const touched = [...run.tables.touched.values()];
  return {
    targets: touched.flatMap(targetOf),
    defined: touched.flatMap(({ dataset, columns, types }) =>
      columns ? { dataset, columns: columns.map((name) => ({ name, type: types.get(name) })) } : [],
    ),
    problems,
  };
}

/** The lineage of each lasting table that a script writes. One bad statement loses no other. */
export async function analyseScript(
  sql: string,
  { dialect = "ansi", catalog, resultName }: ScriptOptions,
): Promise<ScriptAnalysis> {
  if (Buffer.byteLength(sql) > MAX_SCRIPT_BYTES) {
    const message = "The script is longer than 16 MiB. Split it, or leave out its rows of data";
    return { targets: [], defined: [], problems: [{ line: 1, message }] };
  }
  const parser = await loadParser();
  const steps = readSteps(sql, dialect);
  const analysis = follow(new ScriptRun(parser, dialect, catalog), steps, dialect);
  const isBare =
    analysis.targets.length === 0 && resultName && steps.some(({ kind }) => kind === "query");
  return isBare
    ? follow(new ScriptRun(parser, dialect, catalog), withResult(steps, resultName), dialect)
    : analysis;
}
