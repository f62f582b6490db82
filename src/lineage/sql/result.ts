import { type Dataset, distinctDatasets, nameOf } from "../../model/dataset.ts";
import { ANY_COLUMN } from "../../model/transformation.ts";
import type { Mapping } from "../derivation.ts";
import type { KnownTable, QueryAnalysis } from "./analysis.ts";
import type { Dialect } from "./dialects.ts";
import { exactName } from "./names.ts";
import {
  copyOf,
  isColumn,
  type Item,
  newTrail,
  type Relation,
  type Trail,
  valuesOf,
} from "./relation.ts";
import { constant, readsStar, type Value } from "./value.ts";

export function physicalTable(table: KnownTable, dialect: Dialect): Relation {
  const dataset = nameOf(table.dataset);
  const column = (name: string) => ({
    name: exactName(name, dialect),
    values: [copyOf(dataset, name)],
  });
  const hidden = table.hidden?.map(column) ?? [];
  const except = hidden.map(({ name }) => name.key);
  const items: Item[] = table.columns
    ?.filter((name) => !table.hidden?.includes(name))
    .map(column) ?? [{ tables: [{ dataset, transformation: "direct_copy" }], shared: [], except }];
  return { items, hidden, trail: { ...newTrail(), tables: [dataset] } };
}

function distinct<Each>(list: Each[]): Each[] {
  return [...new Map(list.map((each) => [JSON.stringify(each), each])).values()];
}

export function flatten(trail: Trail): Trail[] {
  // A set is iterated as it grows.
  const trails = new Set([trail]);
  for (const { earlier } of trails) for (const each of earlier) trails.add(each);
  return [...trails];
}

function mappingOf(to: string, value: Value): Mapping {
  const { inputs, gaps, text } = value;
  const expression = text === undefined ? {} : { expression: text };
  if (to === ANY_COLUMN || readsStar(value) || (inputs.length === 0 && gaps.length > 0)) {
    return { to, from: inputs, transformation: "unresolved", ...expression };
  }
  const transformation = inputs.length === 0 ? "generated" : value.transformation;
  return { to, from: inputs, transformation, ...expression };
}

/** What a relation says of the table that it is written to. */
export function summarise({ items, trail }: Relation): QueryAnalysis {
  const mappings: Mapping[] = [];
  const unresolved: QueryAnalysis["unresolved"] = [];
  for (const item of items) {
    const to = isColumn(item) ? item.name.spelling : ANY_COLUMN;
    const values = valuesOf(item);
    // A column that nothing fills has its default.
    for (const value of values.length > 0 || !isColumn(item) ? values : [constant()]) {
      mappings.push(mappingOf(to, value));
      const unnamed = to === ANY_COLUMN && value.gaps.length === 0;
      const gaps = unnamed ? ["The names of some columns are not known"] : value.gaps;
      for (const reason of gaps) unresolved.push({ column: to, reason });
    }
  }
  const trails = flatten(trail);
  const influences = distinct(trails.flatMap((each) => each.influences));
  const used: Dataset[] = [
    ...mappings.flatMap(({ from }) => from),
    ...influences.map(({ from }) => from),
  ];
  return {
    mappings: distinct(mappings),
    influences,
    unresolved: distinct([
      ...unresolved,
      ...trails.flatMap(({ gaps }) => gaps.map((reason) => ({ reason }))),
    ]),
    inputs: distinctDatasets([...trails.flatMap(({ tables }) => tables), ...used]),
    ...(items.every(isColumn) && { columns: items.map(({ name }) => name.spelling) }),
  };
}
