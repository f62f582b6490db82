import { formatTable, type TableName } from "../../model/dataset.ts";
import { RowprintError } from "../../model/errors.ts";
import { nearest } from "../../model/spelling.ts";
import type { Relation } from "./catalog.ts";

/** The server's schemas, and the one that holds rowprint's ledger. */
const INTERNAL_SCHEMA = /^(pg_.*|information_schema|etl_state)$/;

export interface Selection {
  /** Absent for everything. */
  table?: TableName;
  excludeTables: TableName[];
  /** Names the database in messages. */
  place: string;
  warn(message: string): void;
}

function matcher(pattern: string, flags: string): RegExp {
  const parts = pattern.split("*").map((part) => part.replaceAll(/[$()+.?[\\\]^{|}]/g, "\\$&"));
  return new RegExp(`^${parts.join(".*")}$`, `su${flags}`);
}

/** Those that match as written; if there are none, those that match in another case. */
function matching(relations: Relation[], { schema, name }: TableName): Relation[] {
  const withFlags = (flags: string) => {
    const [schemas, names] = [matcher(schema || "*", flags), matcher(name, flags)];
    return relations.filter((each) => schemas.test(each.schema) && names.test(each.name));
  };
  const exact = withFlags("");
  return exact.length > 0 ? exact : withFlags("i");
}

/** What a name without a schema can mean: of namesakes, the first in the search path. */
function inSearchPath(relations: Relation[]): Relation[] {
  const lastFirst = relations
    .filter(({ pathPosition }) => pathPosition !== null)
    .toSorted((a, b) => Number(b.pathPosition) - Number(a.pathPosition));
  const winners = new Map(lastFirst.map((relation) => [relation.name, relation]));
  return relations.filter((relation) => winners.get(relation.name) === relation);
}

function selectNamed(relations: Relation[], table: TableName, place: string): Relation[] {
  const found = matching(table.schema ? relations : inSearchPath(relations), table);
  if (found.length === 1) return found;
  if (found.length > 1) {
    throw new RowprintError(
      "source",
      `${formatTable(table)} could mean several tables in ${place}`,
      {
        hint: `Spell it exactly as one of ${found.map(formatTable).join(", ")}.`,
      },
    );
  }
  const own = relations.filter(({ schema }) => !INTERNAL_SCHEMA.test(schema));
  const nearestOf = (candidates: Relation[]) => {
    const name = nearest(
      table.name,
      candidates.map((each) => each.name),
    );
    return candidates.find((each) => each.name === name);
  };
  const meant = nearestOf(own.filter(({ schema }) => schema === table.schema)) ?? nearestOf(own);
  throw new RowprintError("source", `There is no table ${formatTable(table)} in ${place}`, {
    hint: meant
      ? `Did you mean ${formatTable(meant)}?`
      : "`rowprint discover URL` lists the tables.",
  });
}

/** A parent's read holds its descendants' rows, so reading them too would load those twice. */
function withoutDescendants(chosen: Relation[], all: Relation[], warn: Selection["warn"]) {
  const byOid = new Map(all.map((relation) => [relation.oid, relation]));
  const chosenOids = new Set(chosen.map(({ oid }) => oid));
  const ancestors = ({ parents }: Relation): Relation[] =>
    parents.flatMap((oid) => byOid.get(oid) ?? []).flatMap((each) => [...ancestors(each), each]);
  return chosen.filter((relation) => {
    const reader = ancestors(relation).find(({ oid }) => chosenOids.has(oid));
    if (reader && relation.columnCount > reader.columnCount) {
      warn(
        `The rows of ${formatTable(relation)} are read through its parent ${formatTable(reader)}, ` +
          "without the columns that it adds. Name it as a table of its own to load those.",
      );
    }
    return !reader;
  });
}

/** The relations that a manifest's `table` and `exclude_tables` mean. */
export function selectTables(relations: Relation[], selection: Selection): Relation[] {
  const { table = { schema: "*", name: "*" }, place } = selection;
  if (!formatTable(table).includes("*")) return selectNamed(relations, table, place);

  const candidates = (table.schema ? relations : inSearchPath(relations)).filter(
    ({ schema, isPartition }) =>
      !isPartition && (schema === table.schema || !INTERNAL_SCHEMA.test(schema)),
  );
  const matches = matching(candidates, table);
  const excluded = new Set(selection.excludeTables.flatMap((each) => matching(relations, each)));
  const chosen = matches.filter((relation) => !excluded.has(relation));
  if (!selection.table) return chosen;
  if (chosen.length > 0)
    return withoutDescendants(chosen, relations, (text) => selection.warn(text));
  throw new RowprintError("source", `No table in ${place} matches ${formatTable(table)}`, {
    hint:
      matches.length > 0
        ? "exclude_tables leaves out every table that it would match."
        : "`rowprint discover URL` lists the tables. A pattern skips partitions.",
  });
}
