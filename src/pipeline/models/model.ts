import { selfContained, tokenize } from "../../engine/sql-tokens.ts";
import type { Node } from "../../lineage/sql/parser.ts";
import type { ModelSpec } from "../../manifest/pipeline.ts";
import { readTextFile, shownPath } from "../../manifest/text-file.ts";
import { formatTable, type TableName } from "../../model/dataset.ts";
import { RowprintError } from "../../model/errors.ts";
import { mentions } from "../../shape/sql-names.ts";
import { type Destination, destinationOf, NAMED_AFTER_SOURCE, targetKey } from "../task.ts";
import type { Workspace } from "../workspace.ts";
import { nameKey, type TableReference, tableReferences } from "./table-references.ts";

export interface Model extends Destination {
  /** Without its closing semicolon. */
  sql: string;
  /** Absent if the parser cannot read it. The engine still may. */
  query?: Node;
  references: TableReference[];
}

function modelError(table: TableName, complaint: string, hint: string): RowprintError {
  return new RowprintError("manifest", `The model ${formatTable(table)} ${complaint}`, { hint });
}

async function sqlOf({ query, sink: { table } }: ModelSpec): Promise<string> {
  const written = "sql" in query ? query.sql : await readTextFile(query.file);
  if (written === undefined && "file" in query)
    throw modelError(
      table,
      `has no file at ${shownPath(query.file)}`,
      "Its path starts at the manifest's folder.",
    );
  const hint = "Give one SELECT. rowprint makes the table and fills it.";
  const sql = selfContained(written ?? "", (problem) => modelError(table, problem, hint));
  const first = tokenize(sql)[0]?.text ?? "";
  if (/^(select|with|from|values|table|pivot|unpivot|\()$/i.test(first)) return sql;
  throw modelError(table, `starts with ${first.slice(0, 30)}, and so is not a query`, hint);
}

async function readModel(workspace: Workspace, spec: ModelSpec): Promise<Model> {
  const [destination, sql] = [await destinationOf(workspace, spec), await sqlOf(spec)];
  const { loadParser } = await import("../../lineage/sql/parser.ts");
  // The engines end a comment at a lone CR, and the parser does not.
  const parsed = (await loadParser()).parse(sql.replaceAll("\r", "\n"), destination.sink.dialect);
  const query = parsed.ok ? parsed.statements[0] : undefined;
  // Under a cursor, rows from before a change of the query would stay as they were.
  const source = { ...spec.source, query: spec.source.cursor && sql };
  return {
    ...destination,
    spec: { ...spec, source },
    sql,
    query,
    references: query ? tableReferences(sql, query, destination.sink) : [],
  };
}

/** Whether this table is the destination's own, or may be one of its children. */
function isWrittenBy(table: TableName, { spec, sink, table: own }: Destination): boolean {
  const [name, ownName] = [nameKey(table.name, sink), nameKey(own.name, sink)];
  const isChild = spec.sink.normalization.kind === "nested" && name.startsWith(`${ownName}__`);
  return (
    nameKey(table.schema, sink) === nameKey(own.schema, sink) &&
    (name === ownName || isChild || own.name === NAMED_AFTER_SOURCE)
  );
}

export function reads(model: Model, other: Destination): boolean {
  if (model.sink.id !== other.sink.id) return false;
  if (!model.query) return other !== model && mentions(model.sql, other.table.name);
  return model.references.some(({ table }) => isWrittenBy(table, other));
}

/** Each after those that it reads, and otherwise as they were written. */
function inDependencyOrder(models: Model[]): Model[] {
  const ordered = new Set<Model>();
  function visit(model: Model, path: Model[]): void {
    if (ordered.has(model)) return;
    if (path.includes(model)) {
      const cycle = [...path.slice(path.indexOf(model)), model].map(({ table }) =>
        formatTable(table),
      );
      throw modelError(
        model.table,
        `depends on itself: ${cycle.join(" → ")}`,
        "Each reads the next. Break the cycle; nothing has run.",
      );
    }
    for (const other of models) if (reads(model, other)) visit(other, [...path, model]);
    ordered.add(model);
  }
  for (const model of models) visit(model, []);
  return [...ordered];
}

/** The pipeline's models in the order in which they run. `loads` are its tables. */
export async function readModels(workspace: Workspace, loads: Destination[]): Promise<Model[]> {
  const models: Model[] = [];
  const taken = new Set(loads.map(targetKey));
  for (const spec of workspace.pipeline.models) {
    const model = await readModel(workspace, spec);
    if (taken.has(targetKey(model)))
      throw modelError(
        model.table,
        "has the name of another model or table of this pipeline",
        "Give it a name of its own.",
      );
    taken.add(targetKey(model));
    models.push(model);
  }
  return inDependencyOrder(models);
}
