import { quoteName } from "../../engine/sql.ts";
import type { Catalog, KnownTable, QueryAnalysis } from "../../lineage/sql/analysis.ts";
import type { TableName } from "../../model/dataset.ts";
import { isTechnical } from "../../model/technical.ts";
import type { Column } from "../../model/types.ts";
import { mentions } from "../../shape/sql-names.ts";
import { positional, type Queries, QueryError } from "../../sinks/queries.ts";
import type { OpenSink, Sink } from "../../sinks/sink.ts";
import type { SourceColumn } from "../../sources/column.ts";
import type { Model } from "./model.ts";
import { withoutTechnicalInComparisons } from "./stars.ts";
import {
  inPlaceOf,
  nameKey,
  tableKey,
  tableNamed,
  takesAllColumns,
  withoutSchemasOnColumns,
  withTables,
} from "./table-references.ts";

/** A model's query, fitted to its inputs as they are. */
export interface Binding {
  /** The model's own SQL, over inputs that show no technical column that it does not name. */
  body: string;
  /** The body's columns, of which those that are `kept` are the model's. */
  all: (SourceColumn & { isKept: boolean })[];
  /** By `tableKey`. */
  inputs: Map<string, Column[]>;
}

/** A name that no CTE can hide. */
export const qualified = ({ schema, name }: TableName) => quoteName(schema || "main", name);

const refusal = (complaint: string, hint: string) => new QueryError(complaint, "name", { hint });

function checkNames({ sql, query }: Model, columns: SourceColumn[]): void {
  const technical = columns.find(({ name }) => isTechnical(name));
  if (technical && query && !takesAllColumns(query) && mentions(sql, technical.name))
    throw refusal(
      `Its column ${technical.name} has the name of a technical column`,
      "Give it another with AS.",
    );
  const names = columns.map(({ name }) => name).filter((name) => !isTechnical(name));
  const repeated = names.find((name, index) => names.indexOf(name) < index);
  if (repeated !== undefined)
    throw refusal(
      `It has two columns named ${repeated}`,
      "Give each a name of its own with AS, or join with USING.",
    );
  if (names.length === 0) throw refusal("It has no column of its own", "Select one.");
}

/** `coming` gives the columns of a table that is yet to be loaded, for which an empty one then stands in. */
export async function bind(
  model: Model,
  queries: Queries,
  coming?: (table: TableName) => Column[] | undefined,
): Promise<Binding> {
  const { sql, query, references, sink } = model;
  const inputs = new Map<string, Column[]>();
  for (const { table } of references) {
    if (!inputs.has(tableKey(table, sink)))
      inputs.set(
        tableKey(table, sink),
        coming?.(table) ?? (await queries.describe(`select * from ${qualified(table)}`)),
      );
  }
  const hidesTechnical = query !== undefined && takesAllColumns(query);
  const fitted = withTables(sql, references, (reference) => {
    const { table } = reference;
    const columns = inputs.get(tableKey(table, sink)) ?? [];
    const shown = columns.filter(({ name }) => !isTechnical(name) || mentions(sql, name));
    if (coming?.(table)) {
      const list = shown.map(
        ({ name, type }) => `cast(null as ${queries.typeName(type)}) as ${quoteName(name)}`,
      );
      return inPlaceOf(reference, `select ${list.join(", ")}`);
    }
    if (!hidesTechnical || reference.needsTable || shown.length === columns.length)
      return undefined;
    return inPlaceOf(
      reference,
      `select ${shown.map(({ name }) => quoteName(name)).join(", ")} from ${qualified(table)}`,
    );
  });
  const plain = withoutSchemasOnColumns(
    fitted,
    references.map(({ table }) => table),
    sink,
  );
  const showsTechnical = [...inputs.values()]
    .flat()
    .some(({ name }) => isTechnical(name) && mentions(sql, name));
  const body =
    hidesTechnical && showsTechnical
      ? await withoutTechnicalInComparisons(plain, queries, sink)
      : plain;
  const all = await queries.describe(body);
  checkNames(model, all);
  return {
    body,
    inputs,
    all: all.map((column) => ({ ...column, isKept: !isTechnical(column.name) })),
  };
}

export function columnsOf({ all }: Binding): SourceColumn[] {
  return all.flatMap(({ isKept, ...column }) => (isKept ? column : []));
}

/** These of the model's columns, as a query. */
export function selecting({ body, all }: Binding, names: string[]): string {
  const list = names.map(
    (name) => `c${all.findIndex((column) => column.name === name)} as ${quoteName(name)}`,
  );
  return `select ${list.join(", ")} from ${positional(body, all.length)}`;
}

/** Gives a table's name as the sink spells it, so that it is one dataset however SQL does. */
export async function spellings(
  open: OpenSink,
  sink: Sink,
): Promise<(table: TableName) => TableName> {
  const stored = (await open.states()).flatMap(({ table, state }) => [
    table,
    ...state.children.map(({ name }) => ({ ...table, name })),
  ]);
  const byKey = new Map(stored.map((table) => [tableKey(table, sink), table]));
  return (table) => byKey.get(tableKey(table, sink)) ?? table;
}

/** Its column lineage, with the engine's names for its columns. */
export async function analyse(
  { sql, sink }: Model,
  binding: Binding,
  spell: (table: TableName) => TableName,
): Promise<QueryAnalysis> {
  const catalog: Catalog = (parts): KnownTable => {
    const table = tableNamed(parts, sink);
    const columns = binding.inputs.get(tableKey(table, sink))?.map(({ name }) => name);
    const path = parts.at(-1)?.name ?? "";
    if (!columns && /[./]/.test(path)) return { dataset: { namespace: "file", name: path } };
    return {
      dataset: sink.dataset(spell(table)),
      columns: columns?.filter((name) => !isTechnical(name)),
      hidden: columns?.filter(isTechnical),
    };
  };
  const { analyseQuery } = await import("../../lineage/sql/analyse-query.ts");
  const analysis = await analyseQuery(sql, { dialect: sink.dialect, catalog });
  const names = columnsOf(binding).map(({ name }) => name);
  const analysed = analysis.columns?.filter((name) => !isTechnical(name));
  const rename = (name: string) =>
    names.find((own) => nameKey(own, sink) === nameKey(name, sink)) ??
    (analysed?.length === names.length ? names[analysed.indexOf(name)] : undefined) ??
    name;
  return {
    ...analysis,
    mappings: analysis.mappings
      .filter(({ to }) => !isTechnical(to))
      .map((mapping) => ({ ...mapping, to: rename(mapping.to) })),
    unresolved: analysis.unresolved.map(({ column, reason }) => ({
      column: column && rename(column),
      reason,
    })),
  };
}
