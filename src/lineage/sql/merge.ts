import { childrenOf } from "./ast.ts";
import { innerScope, type Scope } from "./context.ts";
import { withCtes } from "./ctes.ts";
import { influence } from "./influences.ts";
import { rowItems } from "./insert.ts";
import { alone, attach, entryOf } from "./joins.ts";
import { Unanalysable } from "./limits.ts";
import { nameFrom } from "./names.ts";
import type { Body, Identifier, Node } from "./parser.ts";
import { columnIn, missing, referenceOf } from "./references.ts";
import { type Item, newTrail } from "./relation.ts";
import {
  assigned,
  knownNames,
  placed,
  spelledAs,
  type Target,
  targetOf,
  type Write,
} from "./writes.ts";

function identifiersIn(list: Node | null | undefined): Identifier[] {
  return (list ? childrenOf(list) : []).flatMap((node) =>
    "identifier" in node ? [node.identifier] : (referenceOf(node)?.slice(-1) ?? []),
  );
}

/** `SET *` and `INSERT *` take each of the target's columns from the source's of that name. */
function byName(source: Scope, target: Target): Item[] {
  const names = knownNames(target);
  return (
    names?.map((name) => columnIn(source.items, name) ?? missing(name, "the source")) ??
    source.items
  );
}

function insertedItems(source: Scope, target: Target, parts: Node[]): Item[] {
  const lists = parts.filter((part) => "tuple" in part);
  const isRow = parts.some((part) => "var" in part && part.var.this.toUpperCase() === "ROW");
  if (parts.some((part) => "star" in part)) return byName(source, target);
  const row = isRow ? undefined : lists.pop();
  const listed = identifiersIn(lists[0]).map((column) => nameFrom(column, source.context.dialect));
  const names = listed.length > 0 ? listed : knownNames(target);
  return placed(
    row ? rowItems(source, [row.tuple.expressions], names !== undefined) : source.items,
    names,
  );
}

export function analyseMerge(outer: Scope, merge: Body<"merge">): Write[] {
  const ctes = withCtes(outer, merge.with_ && "with" in merge.with_ ? merge.with_.with : null);
  const { this: table, alias } =
    "alias" in merge.this ? merge.this.alias : { this: merge.this, alias: null };
  if (!("table" in table)) throw new Unanalysable("The target of the MERGE is not a table");
  const source = innerScope(ctes, newTrail());
  const target = targetOf(source, table.table, alias);
  attach(source, entryOf(source, merge.using));
  const both = { ...source };
  attach(both, alone(both, target.source), {
    kind: "Full",
    on: merge.on,
    using: identifiersIn(merge.using_cond),
  });
  const targetOnly = { ...source, sources: [target.source], items: target.source.relation.items };

  const items = (merge.whens ? childrenOf(merge.whens) : []).flatMap((node) => {
    if (!("when" in node)) return [];
    const [verb, ...parts] =
      "tuple" in node.when.then ? node.when.then.tuple.expressions : [node.when.then];
    const action = verb && "var" in verb ? verb.var.this.toUpperCase() : "";
    const isBySource =
      node.when.source && "boolean" in node.when.source && node.when.source.boolean.value;
    // A row that is not matched has only one side.
    const scope = action === "INSERT" ? source : isBySource ? targetOnly : both;
    influence(scope, "filter", node.when.condition);
    for (const part of parts) if ("where" in part) influence(scope, "filter", part.where.this);
    if (action === "INSERT") return insertedItems(source, target, parts);
    if (action !== "UPDATE") return [];
    const list = parts.find((part) => "tuple" in part);
    if (list) return assigned(scope, list.tuple.expressions);
    return parts.some((part) => "star" in part)
      ? byName(source, target)
      : placed(source.items, knownNames(target));
  });
  return [
    {
      table: target.table,
      relation: { items: spelledAs(target, items), trail: source.trail },
      isAppend: false,
    },
  ];
}
