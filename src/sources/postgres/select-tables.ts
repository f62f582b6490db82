import { formatTable } from "../../model/dataset.ts";
import { matchTables, type Selection } from "../match-tables.ts";
import type { Relation } from "./catalog.ts";

/** The server's schemas, and the one that holds rowprint's ledger. */
const INTERNAL_SCHEMA = /^(pg_.*|information_schema|etl_state)$/;

type Warn = (message: string) => void;

/** What a name without a schema can mean: of namesakes, the first in the search path. */
function inSearchPath(relations: Relation[]): Relation[] {
  const lastFirst = relations
    .filter(({ pathPosition }) => pathPosition !== null)
    .toSorted((a, b) => Number(b.pathPosition) - Number(a.pathPosition));
  const winners = new Map(lastFirst.map((relation) => [relation.name, relation]));
  return relations.filter((relation) => winners.get(relation.name) === relation);
}

/** A parent's read holds its descendants' rows, so reading them too would load those twice. */
function withoutDescendants(chosen: Relation[], all: Relation[], warn: Warn) {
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
export function selectTables(all: Relation[], selection: Selection & { warn: Warn }): Relation[] {
  const chosen = matchTables(
    {
      all,
      unqualified: inSearchPath(all),
      internalSchema: INTERNAL_SCHEMA,
      skipped: { has: ({ isPartition }) => isPartition, note: "A pattern skips partitions." },
    },
    selection,
  );
  return selection.table ? withoutDescendants(chosen, all, selection.warn) : chosen;
}
