import { childrenOf, rewrite, unwrap, walk } from "./ast.ts";
import type { Context, Scope } from "./context.ts";
import { evaluate, type Meanings } from "./expression.ts";
import { isAggregate } from "./functions.ts";
import type { Node } from "./parser.ts";
import { referenceOf } from "./references.ts";
import type { Column } from "./relation.ts";
import { isCopy, type Value } from "./value.ts";

/** Past this length, an expression names its CTE's columns instead of spelling them out. */
const MAX_INLINED = 300;
const MAX_TEXT = 2000;

function print({ parser, dialect }: Context, node: Node): string {
  const text = parser.print(node, dialect);
  return text.length > MAX_TEXT
    ? `${text.slice(0, MAX_TEXT - 1).replace(/\p{Surrogate}$/u, "")}…`
    : text;
}

export function asWritten(context: Context, node: Node): string {
  if ("literal" in node && node.literal.literal_type === "number") return node.literal.value;
  return print(
    context,
    rewrite(node, () => undefined),
  );
}

/** Whether the text is one name, literal or call, and so needs no parentheses as an operand. */
function isAtom(text: string): boolean {
  let depth = 0;
  for (const [piece] of text.matchAll(/'[^']*'|"[^"]*"|./gsu)) {
    if (piece === "(") depth++;
    else if (piece === ")") depth--;
    else if (depth === 0 && /^[\s-]/u.test(piece)) return false;
  }
  return true;
}

/** What to write for a reference, if its own name would mean nothing outside the query. */
function spelledOut(node: Node, { name, values }: Column, isArgument: boolean): string | undefined {
  const [value] = values;
  if (values.length !== 1 || value?.text === undefined) return undefined;
  const [input] = value.inputs;
  if (!input || !isCopy(value))
    return isArgument || isAtom(value.text) ? value.text : `(${value.text})`;
  if (input.column.toLowerCase() === name.key.toLowerCase()) return undefined;
  const isQualified = (referenceOf(node)?.length ?? 0) > 1;
  return isQualified ? `${input.name.split(".").at(-1)}.${input.column}` : input.column;
}

function textOf(context: Context, node: Node, meanings: Meanings): string {
  const texts = new Map<Node, string>();
  const calls = [...walk(node)].filter(
    (each) => "function" in each || "cast" in each || isAggregate(each),
  );
  const args = new Set(calls.flatMap(childrenOf));
  let added = 0;
  for (const [reference, column] of meanings) {
    const text = spelledOut(reference, column, args.has(reference));
    if (text !== undefined) texts.set(reference, text);
    added += text?.length ?? 0;
  }
  if (added > MAX_INLINED) return asWritten(context, node);
  const inlined = rewrite(node, (each) => {
    const sql = texts.get(each);
    return sql === undefined ? undefined : { raw: { sql } };
  });
  return print(context, inlined);
}

/** An expression's values, each with a text that can be read without the query at hand. */
export function describe(scope: Scope, wrapped: Node, meanings: Meanings = new Map()): Value[] {
  const node = unwrap(wrapped);
  const values = evaluate(scope, node, meanings);
  const isReference = meanings.has(node);
  if (isReference && values.every((value) => value.text !== undefined)) return values;
  const text = textOf(scope.context, node, meanings);
  return values.map((value) => ({ ...value, text: (isReference && value.text) || text }));
}
