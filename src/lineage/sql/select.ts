import type { InfluenceKind } from "../../model/transformation.ts";
import { isQuery, nodesIn, operationOf, unwrap, walk } from "./ast.ts";
import { innerScope, type Scope } from "./context.ts";
import { hasTrait } from "./dialects.ts";
import { holdsAggregate } from "./functions.ts";
import { addInfluence, filterBy, influence } from "./influences.ts";
import { addFrom } from "./joins.ts";
import { exactName, nameFrom } from "./names.ts";
import type { Node, Select } from "./parser.ts";
import { byPlace, referenceOf } from "./references.ts";
import { isColumn, type Item, newTrail, type Relation, valuesOf, without } from "./relation.ts";
import { numberRepeats, selectLists } from "./select-list.ts";

function byOutputs(scope: Scope, kind: InfluenceKind, outputs: Item[]): void {
  for (const output of outputs) {
    const values = valuesOf(output);
    const name = isColumn(output) ? output.name.spelling : undefined;
    addInfluence(scope.trail, kind, values, values[0]?.text ?? name);
  }
}

const GROUPINGS = /^(tuple|rollup|cube|grouping[ _]sets)$/u;

/** A key of GROUP BY or ORDER BY, which may be an output's place. */
function byKey(scope: Scope, kind: InfluenceKind, wrapped: Node, outputs: Item[]): void {
  const key = unwrap("ordered" in wrapped ? wrapped.ordered.this : wrapped);
  if (GROUPINGS.test(operationOf(key))) {
    for (const inner of nodesIn(Object.values(key))) byKey(scope, kind, inner, outputs);
  } else if ("literal" in key && key.literal.literal_type === "number") {
    const name = exactName(key.literal.value, scope.context.dialect);
    byOutputs(scope, kind, [byPlace(outputs, Number(key.literal.value), name)]);
  } else if ("column" in key && !key.column.name.quoted && /^all$/iu.test(key.column.name.name)) {
    byOutputs(scope, kind, outputs);
  } else {
    influence(scope, kind, key);
  }
}

/** ORDER BY prefers an output to a source's column of the same name. */
export function sortBy(scope: Scope, keys: unknown, outputs: Item[]): void {
  const aliases = new Map(outputs.filter(isColumn).map((column) => [column.name.key, column]));
  for (const key of nodesIn(keys)) {
    const isName = referenceOf(unwrap(key)) !== undefined;
    byKey(isName ? { ...scope, aliases, aliasesWin: "always" } : scope, "sort", key, outputs);
  }
}

function qualifiersIn({ context: { dialect } }: Scope, select: Select): Map<string, string[][]> {
  const found = new Map<string, Map<string, string[]>>();
  for (const node of walk(Object.values(select), (each) => !isQuery(each) && !referenceOf(each))) {
    const keys = referenceOf(node)?.map((part) => nameFrom(part, dialect).key) ?? [];
    const key = keys.pop();
    if (key === undefined || keys.length === 0) continue;
    found.set(key, (found.get(key) ?? new Map<string, string[]>()).set(keys.join("."), keys));
  }
  return new Map([...found].map(([key, qualifiers]) => [key, [...qualifiers.values()]]));
}

/** An ORDER BY counts where it picks rows, or where it orders the statement's result. */
export function analyseSelect(select: Select, outer: Scope, isFinal: boolean): Relation {
  const { dialect } = outer.context;
  const scope = innerScope(outer, newTrail());
  addFrom(scope, select.from?.expressions ?? [], select.joins, select.lateral_views);
  scope.windows = new Map(
    select.windows?.map(({ name, spec }) => [nameFrom(name, dialect).key, spec]),
  );
  let qualified: Map<string, string[][]> | undefined;
  scope.qualified = () => (qualified ??= qualifiersIn(scope, select));
  scope.aliases = new Map();
  if (hasTrait(dialect, "lateralAliases")) scope.aliasesWin = "over_unknown";

  const lists = selectLists(scope, select.expressions);
  const excluded = (select.exclude ?? []).flatMap((node) => referenceOf(node)?.slice(-1) ?? []);
  const keys = excluded.map((each) => nameFrom(each, dialect).key);
  const outputs = keys.length > 0 ? without(lists.flat(), keys) : lists.flat();

  filterBy(scope, select.where_clause);
  influence(scope, "filter", select.prewhere);
  influence(scope, "filter", select.connect?.start);
  influence(scope, "join", select.connect?.connect);

  scope.aliasesWin = "over_unknown";
  for (const key of nodesIn([select.group_by?.expressions, select.distinct_on])) {
    byKey(scope, "group_by", key, outputs);
  }
  if (select.group_by?.all && select.group_by.expressions.length === 0) {
    const plain = select.expressions.flatMap((node, at) =>
      holdsAggregate(node) ? [] : (lists[at] ?? []),
    );
    byOutputs(scope, "group_by", plain);
  }
  influence(scope, "filter", select.having?.this);
  influence(scope, "filter", select.qualify?.this);
  const picksRows =
    select.limit ?? select.offset ?? select.fetch ?? select.top ?? select.distinct_on;
  if (isFinal || picksRows) sortBy(scope, select.order_by?.expressions, outputs);
  return { items: numberRepeats(scope, outputs), trail: scope.trail };
}
