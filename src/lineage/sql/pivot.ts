import { childrenOf, nodesIn, stringOf, unwrap, walk } from "./ast.ts";
import type { Scope } from "./context.ts";
import { asWritten, describe } from "./expression-text.ts";
import { evaluate } from "./expression.ts";
import { addInfluence } from "./influences.ts";
import { aliasFrom, exactName, type Name, nameFrom } from "./names.ts";
import type { Body, Node } from "./parser.ts";
import { referenceOf } from "./references.ts";
import { type Column, isColumn, type Item, restOf, without } from "./relation.ts";
import { selectItems } from "./select-list.ts";
import { combine, constant, distinctValues, withRole } from "./value.ts";

function namedKeys({ context }: Scope, part: unknown): string[] {
  return [...walk(part)].flatMap((node) =>
    "column" in node ? [nameFrom(node.column.name, context.dialect).key] : [],
  );
}

function label({ context }: Scope, node: Node): Name {
  const { dialect } = context;
  if ("alias" in node) return aliasFrom(node.alias.alias, dialect);
  const named = "pivot_alias" in node ? node.pivot_alias.alias : node;
  const identifier = "identifier" in named ? named.identifier : referenceOf(named)?.at(-1);
  if (identifier) return aliasFrom(identifier, dialect);
  if ("var" in named) return aliasFrom({ name: named.var.this, quoted: false }, dialect);
  return exactName(stringOf(named) ?? asWritten(context, named), dialect);
}

/** Folds columns into rows: one column for their names, and one or more for their values. */
function folded(scope: Scope, entries: Node[], nameColumn: Name, valueColumns: Name[]): Item[] {
  const groups = entries.map((entry) => {
    const inner = unwrap("pivot_alias" in entry ? entry.pivot_alias.this : entry);
    return selectItems(scope, "tuple" in inner ? inner.tuple.expressions : [inner]).filter(
      isColumn,
    );
  });
  const columns = valueColumns.map((name, at): Column => {
    const taken =
      valueColumns.length === 1 ? groups.flat() : groups.flatMap((group) => group[at] ?? []);
    return { name, values: distinctValues(taken.flatMap(({ values }) => values)) };
  });
  const kept = without(
    scope.items,
    groups.flat().map(({ name }) => name.key),
  );
  return [...kept, { name: nameColumn, values: [constant()] }, ...columns];
}

export function unpivoted(scope: Scope, unpivot: Body<"unpivot">): Item[] {
  const { dialect } = scope.context;
  const values = [unpivot.value_column, ...(unpivot.extra_value_columns ?? [])];
  const names = values.map((each) => aliasFrom(each, dialect));
  return folded(scope, unpivot.columns, aliasFrom(unpivot.name_column, dialect), names);
}

/** `scope` holds the columns of the table that is pivoted. */
export function pivoted(scope: Scope, pivot: Body<"pivot">): Item[] {
  const { dialect } = scope.context;
  if (pivot.unpivot) {
    const given = pivot.into ? childrenOf(pivot.into).map((node) => label(scope, node)) : [];
    const [name = exactName("name", dialect), ...values] = given;
    return folded(
      scope,
      pivot.expressions,
      name,
      values.length > 0 ? values : [exactName("value", dialect)],
    );
  }
  // DuckDB's own form is `PIVOT t ON keys USING aggregates`.
  const [aggregates, fields] =
    pivot.fields.length > 0 ? [pivot.expressions, pivot.fields] : [pivot.using, pivot.expressions];
  const keys = fields.map((field) => ("in" in field ? field.in.this : field));
  const choosers = keys
    .flatMap((key) => evaluate(scope, key))
    .map((key) => withRole(key, "conditional"));
  const cells = aggregates.map((aggregate) => {
    const values = describe(scope, "alias" in aggregate ? aggregate.alias.this : aggregate);
    return {
      aggregate,
      value: { ...combine("aggregation", [...values, ...choosers]), text: values[0]?.text },
    };
  });
  const groups = pivot.group
    ? selectItems(scope, nodesIn(Object.values(pivot.group)))
    : without(scope.items, namedKeys(scope, [aggregates, keys]));
  for (const { name, values } of groups.filter(isColumn)) {
    addInfluence(scope.trail, "group_by", values, name.spelling);
  }

  const [field] = fields;
  const headings = fields.length === 1 && field && "in" in field ? field.in.expressions : [];
  if (headings.length === 0 || cells.length === 0 || headings.some((each) => "pivot_any" in each)) {
    // The data names the columns.
    return [
      ...groups,
      restOf(combine("aggregation", [...cells.map(({ value }) => value), ...choosers])),
    ];
  }
  const columns = headings.flatMap((heading) =>
    cells.map(({ aggregate, value }) => {
      const name = label(scope, heading);
      const hasSuffix =
        cells.length > 1 || ("alias" in aggregate && !/^(spark|databricks)$/u.test(dialect));
      if (!hasSuffix) return { name, values: [value] };
      const parts = [name.spelling, label(scope, aggregate).spelling];
      const joined = (dialect === "bigquery" ? parts.toReversed() : parts).join("_");
      return { name: exactName(joined, dialect), values: [value] };
    }),
  );
  return [...groups, ...columns];
}
