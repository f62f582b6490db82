import type { Node, NodeKind } from "./parser.ts";

export function kindOf(node: Node): NodeKind {
  return Object.keys(node)[0] as NodeKind;
}

/** What the node holds, whatever its kind. */
export function bodyOf(node: Node): unknown {
  return Object.values(node)[0];
}

/** Clauses such as `{ this }` and enums such as `{ Preceding }` have one key too. */
function isNode(value: object): value is Node {
  const entries: [string, unknown][] = Object.entries(value);
  if (entries.length !== 1 || !entries[0]) return false;
  const [key, body] = entries[0];
  if (key === "null") return true;
  return key !== "this" && /^[a-z]/u.test(key) && typeof body === "object" && !Array.isArray(body);
}

function collect(value: unknown, found: Node[]): Node[] {
  if (typeof value !== "object" || value === null) return found;
  if (!Array.isArray(value) && isNode(value)) found.push(value);
  else for (const each of Object.values(value)) collect(each, found);
  return found;
}

/** The outermost nodes in any part of a tree: a node, a clause or a list. */
export function nodesIn(part: unknown): Node[] {
  return collect(part, []);
}

export function childrenOf(node: Node): Node[] {
  return nodesIn(Object.values(node));
}

/** Every node in `part`, parents first. `enters` says whether to go on into a node's children. */
export function* walk(
  part: unknown,
  enters: (node: Node) => boolean = () => true,
): Generator<Node> {
  const pending = nodesIn(part).toReversed();
  for (let node = pending.pop(); node; node = pending.pop()) {
    yield node;
    if (enters(node)) for (const child of childrenOf(node).toReversed()) pending.push(child);
  }
}

/** A copy of a tree with no comments, and with the nodes that `replace` gives in place of others. */
export function rewrite(node: Node, replace: (node: Node) => Node | undefined): Node {
  function copy(value: unknown): unknown {
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value)) return value.map(copy);
    const replacement = isNode(value) ? replace(value) : undefined;
    if (replacement) return replacement;
    const entries: [string, unknown][] = Object.entries(value);
    return Object.fromEntries(
      entries.map(([key, each]) => [key, key.endsWith("comments") ? [] : copy(each)]),
    );
  }
  return copy(node) as Node;
}

const QUERIES = new Set<NodeKind>(["select", "subquery", "union", "intersect", "except"]);

export function isQuery(node: Node): boolean {
  return QUERIES.has(kindOf(node));
}

/** The node inside any parentheses and comments. */
export function unwrap(node: Node): Node {
  if ("paren" in node) return unwrap(node.paren.this);
  return "annotated" in node ? unwrap(node.annotated.this) : node;
}

/** A function's name in lower case, without its schema. For an operator, the node's kind. */
export function operationOf(node: Node): string {
  if ("method_call" in node) return node.method_call.method.name.toLowerCase();
  if ("aggregate_function" in node) return node.aggregate_function.name.toLowerCase();
  if ("function" in node) return node.function.name.toLowerCase().replace(/^.*\./u, "");
  // The parser spells initials apart, as in `j_s_o_n_extract` and `s_h_a2`.
  return kindOf(node).replaceAll(/(?<=\b[a-z]|_[a-z])_(?=[a-z](?![a-z]))/gu, "");
}

export function stringOf(node: Node | undefined): string | undefined {
  if (!node || !("literal" in node) || node.literal.literal_type === "number") return undefined;
  return typeof node.literal.value === "string" ? node.literal.value : undefined;
}
