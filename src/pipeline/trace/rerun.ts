import type { Session } from "../../engine/session.ts";
import type { QueryAnalysis } from "../../lineage/sql/analysis.ts";
import { loadParser } from "../../lineage/sql/parser.ts";
import type { TableName } from "../../model/dataset.ts";
import { isInteger } from "../../model/types.ts";
import { lettersOf } from "../../shape/names.ts";
import { positional, type Queries } from "../../sinks/queries.ts";
import type { Binding } from "../models/binding.ts";
import type { Model } from "../models/model.ts";
import { tableKey } from "../models/table-references.ts";
import { carryingTokens, Untraceable } from "./carry.ts";
import { isAmong, matchInTurn, matchRows, type Remade } from "./matching.ts";
import type { StoredRow, StoredTable } from "./stored-table.ts";

/** A token is the number of its table, and then its row's fingerprint. */
const NUMBER_LENGTH = 4;
const TOKEN_LENGTH = NUMBER_LENGTH + 32;

export interface Rerun {
  db: Session;
  queries: Queries;
  model: Model;
  binding: Binding;
  analysis: QueryAnalysis;
  stored: StoredTable;
  inputs: StoredTable[];
  /** Of one row's inputs. */
  limit: number;
}

export interface Made {
  from: { table: StoredTable; fingerprint: string }[];
  /** The inputs that the query reads more than once. */
  repeated: StoredTable[];
  warnings: string[];
}

interface Compared extends Remade {
  /** The sink can take the stored text for this column's value, and so skip the other rows early. */
  narrows: boolean;
  transformations: string[];
}

function comparedColumns({ binding, analysis, stored }: Rerun): Compared[] {
  const masked = new Set(stored.loaded?.state.masks.columns.map(([path]) => path.split(".")[0]));
  return binding.all.flatMap(({ name: source, type, nativeType }, at) => {
    const name = stored.loaded?.names.find(([own]) => own === source)?.[1];
    const column = stored.columns.find((each) => each.name === name);
    if (!column || masked.has(lettersOf(source))) return [];
    const isPlain =
      isInteger(type) ||
      type === "date" ||
      /^(text|varchar|character varying)(\(\d+\))?$/i.test(nativeType);
    const transformations = analysis.mappings.flatMap((mapping) =>
      mapping.to === source ? mapping.transformation : [],
    );
    return {
      ...column,
      value: `c${at}`,
      narrows: isPlain && type === column.type,
      transformations,
    };
  });
}

/** All of a row's values, and then those that an input's change or the clock is less likely to have altered. */
function attemptsFor(columns: Compared[], { key }: StoredTable): Compared[][] {
  const ofKey = columns.filter(({ name }) => key.some(([, own]) => own === name));
  const where = (holds: (transformation: string) => boolean) =>
    columns.filter(({ transformations }) => transformations.every(holds));
  if (key.length > 0 && ofKey.length === key.length) return [columns, ofKey];
  const copied = where((kind) => kind === "direct_copy" || kind === "lookup");
  return [
    columns,
    where((kind) => kind !== "aggregation" && kind !== "generated"),
    ...(copied.length > 0 ? [copied] : []),
  ];
}

/** Runs a model's query again, to find the input rows of these stored rows. Those that it no longer gives are left out. */
export async function rerun(given: Rerun, rows: StoredRow[]): Promise<Map<StoredRow, Made>> {
  const { db, queries, model, binding, stored, inputs, limit } = given;
  const { sink } = model;
  if (!model.query) throw new Untraceable("its SQL could not be parsed");
  const inputOf = (table: TableName) =>
    inputs.findIndex((input) => tableKey(input.table, sink) === tableKey(table, sink));
  const carried = await carryingTokens(binding.body, {
    sink,
    queries,
    parser: await loadParser(),
    tokenOf(table, alias) {
      const at = inputOf(table);
      const input = inputs[at];
      return (
        input && `('${String(at).padStart(NUMBER_LENGTH, "0")}' || ${input.fingerprint(alias)})`
      );
    },
    // A list that was cut ends in a part of a token.
    maxLength: (TOKEN_LENGTH + 1) * limit + 1,
  });
  const count = binding.all.length;
  if ((await queries.describe(carried.sql)).length !== count + 1)
    throw new Untraceable("its query picks columns by a pattern");

  const columns = comparedColumns(given);
  const matched = await matchInTurn(rows, attemptsFor(columns, stored), async (left, by) => {
    const narrowing = columns.filter((column) => column.narrows && by.includes(column));
    const conditions = ["true", ...narrowing.map(({ value, name }) => isAmong(value, left, name))];
    const from = await queries.load(
      `select * from ${positional(carried.sql, count + 1)} where ${conditions.join(" and ")}`,
    );
    const found = await matchRows(db, left, { from, columns, by, extra: `c${count}` });
    // Among rows that only resemble it, a choice would be a guess.
    return by === columns ? found : found.map((matches) => (matches.length === 1 ? matches : []));
  });

  const repeated = inputs.filter(
    (_, at) => carried.tables.filter((table) => inputOf(table) === at).length > 1,
  );
  const made = new Map<StoredRow, Made>();
  for (const [row, matches] of matched) {
    const tokens = [...new Set(matches.flatMap(({ extra }) => (extra ? extra.split(",") : [])))];
    const whole = tokens.filter(({ length }) => length === TOKEN_LENGTH);
    const differs = matches[0]?.differs ?? [];
    const warnings = [
      carried.hasWindow &&
        "Its query has a window function. The other rows of the window are not listed.",
      matches.length > 1 &&
        "The query gives this row more than once. These are the inputs of all of them.",
      differs.length > 0 && `The query now gives this row another ${differs.join(", ")}.`,
      Math.min(whole.length, limit) < tokens.length &&
        `It has more input rows than are listed. Raise --limit, or trace fewer rows, to see more than ${limit}.`,
    ];
    made.set(row, {
      from: whole.slice(0, limit).flatMap((token) => {
        const table = inputs[Number(token.slice(0, NUMBER_LENGTH))];
        return table ? { table, fingerprint: token.slice(NUMBER_LENGTH) } : [];
      }),
      repeated,
      warnings: warnings.filter((warning) => warning !== false),
    });
  }
  return made;
}
