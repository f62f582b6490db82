import { childrenOf, operationOf, stringOf } from "./ast.ts";
import type { Scope } from "./context.ts";
import { exactName } from "./names.ts";
import type { Body, Node } from "./parser.ts";
import { columnIn, missing } from "./references.ts";
import { isColumn, isRest, type Item } from "./relation.ts";

// DuckDB's COLUMNS(…).

export const isColumnsCall = (node: Node) => operationOf(node) === "columns";

/** `*COLUMNS(…)` and `UNPACK(…)` give all the columns to one call. */
export function isUnpacked(node: Node): boolean {
  return operationOf(node) === "unpack" || ("columns" in node && Boolean(node.columns.unpack));
}

export function patternOf(call: Node): RegExp | undefined {
  const pattern = stringOf(childrenOf(call)[0]);
  try {
    return pattern === undefined ? undefined : new RegExp(pattern, "u");
  } catch {
    // RE2 has syntax that JavaScript lacks.
    return undefined;
  }
}

/** Whether a name passes `c LIKE 'price%'`, or a lambda of that. */
function likeTest(node: Node): ((name: string) => boolean) | undefined {
  if ("lambda" in node) return likeTest(node.lambda.body);
  if ("not" in node) {
    const test = likeTest(node.not.this);
    return test && ((name) => !test(name));
  }
  const like = "like" in node ? node.like : "i_like" in node ? node.i_like : undefined;
  const pattern = like && "column" in like.left ? stringOf(like.right) : undefined;
  if (pattern === undefined) return undefined;
  const source = pattern.replaceAll(/%+|[_$()*+.?[\\\]^{|}]/gu, (mark) =>
    mark.startsWith("%") ? ".*" : mark === "_" ? "." : `\\${mark}`,
  );
  const matcher = new RegExp(`^${source}$`, "like" in node ? "su" : "isu");
  return (name) => matcher.test(name);
}

/** The columns that the call picks; nothing if they cannot be told. */
export function pickedBy(
  scope: Scope,
  call: Node,
  expand: (star: Body<"star">) => Item[],
): Item[] | undefined {
  const [picker] = childrenOf(call);
  if (!picker) return undefined;
  if ("star" in picker) return expand(picker.star);
  if ("array_func" in picker) {
    const listed = picker.array_func.expressions.map(stringOf);
    if (!listed.every((name) => name !== undefined)) return undefined;
    return listed.map((each) => {
      const name = exactName(each, scope.context.dialect);
      return columnIn(scope.items, name) ?? missing(name, "the query's tables");
    });
  }
  const pattern = patternOf(call);
  const test = pattern ? (name: string) => pattern.test(name) : likeTest(picker);
  if (!test || scope.items.some(isRest)) return undefined;
  return scope.items.filter(isColumn).filter(({ name }) => test(name.spelling));
}
