import { innerScope, type Scope } from "./context.ts";
import { tableSource } from "./from.ts";
import { alone, attach } from "./joins.ts";
import type { Node } from "./parser.ts";
import { newTrail, type Relation, restOf } from "./relation.ts";
import { selectItems } from "./select-list.ts";
import { unknown } from "./value.ts";
import type { Write } from "./writes.ts";

/** What a write in a CTE gives back: columns of its target. */
export function returnedRows(outer: Scope, node: Node, writes: Write[]): Relation {
  const scope = innerScope(outer, newTrail(...writes.map(({ relation }) => relation.trail)));
  const body =
    "insert" in node
      ? node.insert
      : "update" in node
        ? node.update
        : "delete" in node
          ? node.delete
          : undefined;
  if (!body)
    return { items: [restOf(unknown("What a MERGE returns is not analysed"))], trail: scope.trail };
  const alias = ("alias" in body ? body.alias : null) ?? body.table.alias;
  attach(scope, alone(scope, tableSource(scope, { ...body.table, alias })));
  return { items: selectItems(scope, body.returning), trail: scope.trail };
}
