import { childrenOf, nodesIn, operationOf, stringOf, walk } from "./ast.ts";
import type { Scope } from "./context.ts";
import { describe } from "./expression-text.ts";
import { words } from "./functions.ts";
import { exactName, type Name, nameFrom, splitPath } from "./names.ts";
import type { Node } from "./parser.ts";
import { type Column, newTrail, type Relation, renamed, restOf } from "./relation.ts";
import { combine, unknown, type Value } from "./value.ts";

const KEY_AND_VALUE = "key value";

/** The columns of the built-in functions that have several, or one with a name of its own. */
const KNOWN_COLUMNS: Record<string, string> = {
  flatten: "seq key path index value this",
  split_to_table: "seq index value",
  strtok_split_to_table: "seq index value",
  string_split: "value",
  open_json: "key value type",
  openjson: "key value type",
  json_each: KEY_AND_VALUE,
  json_each_text: KEY_AND_VALUE,
  jsonb_each: KEY_AND_VALUE,
  jsonb_each_text: KEY_AND_VALUE,
  json_array_elements: "value",
  json_array_elements_text: "value",
  jsonb_array_elements: "value",
  jsonb_array_elements_text: "value",
  explode: "col",
  explode_outer: "col",
  posexplode: "pos col",
  posexplode_outer: "pos col",
};

const ONE_COLUMN = words(`unnest generate_series range generate_subscripts regexp_split_to_table
  string_to_table regexp_matches json_object_keys jsonb_object_keys jsonb_path_query`);

const FILE_READERS =
  /^(read_(csv|json|ndjson|parquet|xlsx|files)(_auto)?|(parquet|iceberg|delta)_scan)$/u;

/** The table that a call merely names, as `read_csv('a.csv')` and `identifier('a.b')` do. */
function namedTable({ context }: Scope, call: Node): Relation | undefined {
  const operation = operationOf(call);
  const name = stringOf(childrenOf(call)[0]);
  if (name === undefined) return undefined;
  if (FILE_READERS.test(operation)) return context.table([{ name, isQuoted: true }]);
  if (!["identifier", "table", "query_table"].includes(operation)) return undefined;
  return context.table(splitPath({ name, quoted: false }, context.dialect));
}

/** Columns that the call itself declares, as JSON_TABLE and OPENJSON … WITH do. */
function declaredNames({ context }: Scope, call: Node): Name[] {
  return [...walk(call)].flatMap((node) => {
    if ("column_def" in node) return [nameFrom(node.column_def.name, context.dialect)];
    if (!operationOf(node).endsWith("column_def")) return [];
    const [name] = childrenOf(node);
    if (name && "identifier" in name) return [nameFrom(name.identifier, context.dialect)];
    return name && "var" in name
      ? [nameFrom({ name: name.var.this, quoted: false }, context.dialect)]
      : [];
  });
}

function unnested(scope: Scope, call: Node, alias: Name | undefined, whole: Value): Column[] {
  const { dialect } = scope.context;
  const operation = operationOf(call);
  const own = exactName(operation, dialect);
  const name = dialect === "duckdb" ? own : (alias ?? own);
  if (!("unnest" in call)) return [{ name, values: [whole] }];
  const { this: first, expressions, with_ordinality, offset_alias } = call.unnest;
  const columns = nodesIn([first, expressions]).map((list) => ({
    name,
    values: [{ ...combine("calculation", describe(scope, list)), text: whole.text }],
  }));
  if (!with_ordinality) return columns;
  const ordinal = offset_alias
    ? nameFrom(offset_alias, dialect)
    : exactName(dialect === "bigquery" ? "offset" : "ordinality", dialect);
  return [...columns, { name: ordinal, values: [whole] }];
}

/** The rows of a function in FROM. Each of its columns is computed from its arguments. */
export function tableFunction(
  scope: Scope,
  call: Node,
  alias?: Name,
  names: Name[] = [],
): Relation {
  const table = namedTable(scope, call);
  if (table) return { ...table, items: renamed(table.items, names) };
  const operation = operationOf(call);
  const [inner] = childrenOf(call);
  if (operation === "table" && inner) return tableFunction(scope, inner, alias, names);

  const { dialect } = scope.context;
  const bare = "unnest" in call ? { unnest: { ...call.unnest, alias: null } } : call;
  const described = describe(scope, bare);
  const whole = { ...combine("calculation", described), text: described[0]?.text };
  const declared = declaredNames(scope, call);
  const builtIn = KNOWN_COLUMNS[operation]?.split(" ").map((name) => exactName(name, dialect));
  const own = declared.length > 0 ? declared : builtIn;
  const trail = newTrail();

  if (own ?? ONE_COLUMN.has(operation)) {
    const columns =
      own?.map((name) => ({ name, values: [whole] })) ?? unnested(scope, call, alias, whole);
    const more = names.slice(columns.length).map((name) => ({ name, values: [whole] }));
    return { items: [...renamed(columns, names), ...more], trail };
  }
  const value =
    whole.inputs.length > 0 ? whole : unknown(`What the function ${operation} reads is not known`);
  const columns = names.map((name) => ({ name, values: [value] }));
  return { items: columns.length > 0 ? columns : [restOf(value)], trail };
}
