import { tokenize } from "../../engine/sql-tokens.ts";

// A query is cut at its keywords and joined again, since SQL printed from the parser's tree may mean something else.

/** A token, or brackets with all that is between them. */
export interface Piece {
  text: string;
  /** The space before it, if there is one. */
  gap: string;
  /** In lower case, if it could be a keyword or is a symbol. */
  word: string;
  isName: boolean;
  inner?: Piece[];
}

const CLOSING: Record<string, string> = { "(": ")", "[": "]", "{": "}" };

export function piecesOf(sql: string): Piece[] {
  const whole: Piece[] = [];
  const open: Piece[] = [];
  let at = 0;
  for (const { kind, text, end } of tokenize(sql)) {
    const siblings = open.at(-1)?.inner ?? whole;
    const gap = end - text.length > at ? " " : "";
    at = end;
    if (text === CLOSING[open.at(-1)?.text ?? ""]) {
      open.pop();
      continue;
    }
    const isWord = kind === "word" && ![".", "as"].includes(siblings.at(-1)?.word ?? "");
    const word = isWord || kind === "symbol" ? text.toLowerCase() : "";
    const piece: Piece = { text, gap, word, isName: kind === "word" || kind === "name" };
    siblings.push(piece);
    if (Object.hasOwn(CLOSING, word)) open.push(Object.assign(piece, { inner: [] }));
  }
  return whole;
}

export function textOf(pieces: Piece[], replaced?: Map<Piece, string>): string {
  const own = ({ gap, text, inner }: Piece) =>
    gap + text + (inner ? textOf(inner, replaced) + CLOSING[text] : "");
  return pieces.map((piece) => replaced?.get(piece) ?? own(piece)).join("");
}

function splitAtCommas(pieces: Piece[]): Piece[][] {
  const items: Piece[][] = [[]];
  for (const piece of pieces) {
    if (piece.word === ",") items.push([]);
    else items.at(-1)?.push(piece);
  }
  return items.filter((item) => item.length > 0);
}

const SET_OPERATORS = ["union", "except", "intersect"];
const QUERY_STARTS = ["select", "with", "from", "values", "pivot", "unpivot"];

export function isQuery(pieces: Piece[] | undefined): pieces is Piece[] {
  const [first, second] = pieces ?? [];
  if (first?.word !== "(") return QUERY_STARTS.includes(first?.word ?? "");
  return (
    isQuery(first.inner) && (!second || [...SET_OPERATORS, "order", "limit"].includes(second.word))
  );
}

export interface Cte {
  name: Piece;
  /** Its list of columns, if it has one. */
  columns: Piece[];
  query: Piece[];
  whole: Piece[];
}

/** `tail` is ORDER BY and the limits. */
export function partsOf(pieces: Piece[]) {
  const ctes: Cte[] = [];
  const isRecursive = pieces[0]?.word === "with" && pieces[1]?.word === "recursive";
  let at = isRecursive ? 1 : 0;
  for (let goesOn = pieces[0]?.word === "with"; goesOn; goesOn = pieces[at]?.word === ",") {
    const rest = pieces.slice(at + 1);
    const as = rest.findIndex(({ word }) => word === "as");
    const end = rest.findIndex(({ inner }, index) => inner && index > as);
    const [name, query] = [rest[0], rest[end]?.inner];
    if (!name || !query) break;
    ctes.push({ name, columns: rest.slice(1, as), query, whole: rest.slice(0, end + 1) });
    at += end + 2;
  }
  const rest = pieces.slice(at);
  const end = rest.findIndex(({ word }) => ["order", "limit", "offset", "fetch"].includes(word));
  const [body, tail] = end < 0 ? [rest, []] : [rest.slice(0, end), rest.slice(end)];
  return { ctes, isRecursive, body, tail };
}

/** Makes a part of a query stand alone. */
export type Enclose = (sql: string) => string;

/** For the parts that see these CTEs too. */
export function within(outer: Enclose, ctes: string[], isRecursive: boolean): Enclose {
  const keyword = isRecursive ? "with recursive" : "with";
  return (sql) => outer(`${keyword} ${ctes.join(",")} select * from (${sql}) as "#part"`);
}

/** The operator that applies last. */
export function setOperationOf(body: Piece[]) {
  const weakest = body.findLastIndex(({ word }) => word === "union" || word === "except");
  const at = weakest < 0 ? body.findLastIndex(({ word }) => word === "intersect") : weakest;
  if (at < 0) return undefined;
  const length = body
    .slice(at + 1)
    .findIndex(({ word }) => !["all", "distinct", "by", "name"].includes(word));
  const words = body.slice(at, at + 1 + length).map(({ word }) => word);
  return { left: body.slice(0, at), words, right: body.slice(at + 1 + length) };
}

/** `rest` is WHERE and all after it. DuckDB lets FROM come first, and then needs no SELECT. */
export function clausesOf(body: Piece[]) {
  const clauses = { select: [] as Piece[], from: [] as Piece[], rest: [] as Piece[] };
  let current = clauses.rest;
  for (const [at, piece] of body.entries()) {
    const { word } = piece;
    const wordAt = (offset: number) => body[at + offset]?.word;
    const isComparison = wordAt(-1) === "distinct" && wordAt(-2) !== "select";
    if (word === "select" || (word === "from" && !isComparison)) {
      current = clauses[word];
      continue;
    }
    const pair = `${word} ${wordAt(1)}`;
    if (
      ["where", "having", "window", "qualify"].includes(word) ||
      ["group by", "using sample"].includes(pair)
    )
      current = clauses.rest;
    current.push(piece);
  }
  const { select, from, rest } = clauses;
  const [first, second] = select.map(({ word }) => word);
  const length =
    first === "distinct" && second === "on" ? 3 : Number(first === "distinct" || first === "all");
  const list = select.length > 0 ? select.slice(length) : piecesOf("*");
  return { quantifier: select.slice(0, length), items: splitAtCommas(list), from, rest };
}

/** DISTINCT ON picks rows, and merges none. */
export const isDistinct = (quantifier: Piece[]) =>
  quantifier.length === 1 && quantifier[0]?.word === "distinct";

const RANKINGS = ["row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "ntile"];

/** Whether an expression takes values from the other rows of a window. */
export function readsWindow(pieces: Piece[]): boolean {
  return pieces.some(({ word, inner }, at) =>
    inner
      ? readsWindow(inner)
      : word === "over" && pieces[at - 1]?.inner && !RANKINGS.includes(pieces[at - 2]?.word ?? ""),
  );
}

/** The subqueries that give an expression a value, and not only a yes or no. */
export function scalarSubqueries(pieces: Piece[]): { query: Piece[]; isList: boolean }[] {
  return pieces.flatMap(({ inner }, at) => {
    if (!isQuery(inner)) return inner ? scalarSubqueries(inner) : [];
    const before = pieces[at - 1]?.word ?? "";
    return ["exists", "in", "any", "all", "some"].includes(before)
      ? []
      : [{ query: inner, isList: before === "array" }];
  });
}

const AFTER_TABLE = new Set(
  "join on using inner left right full cross natural semi anti asof positional tablesample at with".split(
    " ",
  ),
);

export interface FromItem {
  /** A table's name, a subquery or a join in parentheses, or a function's call. */
  source: Piece[];
  alias: Piece | undefined;
  /** All that comes before the source, since the last one. */
  before: Piece[];
}

/** `end` is what follows the last source. */
export function fromItems(from: Piece[]): { items: FromItem[]; end: Piece[] } {
  const items: FromItem[] = [];
  let done = 0;
  for (let at = 0; at < from.length; at++) {
    if (at > 0 && ![",", "join"].includes(from[at - 1]?.word ?? "")) continue;
    const start = at + Number(["lateral", "only"].includes(from[at]?.word ?? ""));
    let end = start + 1;
    while (from[end]?.word === ".") end += 2;
    if (from[end]?.word === "(") end += 1;
    const next = from[end]?.word === "as" ? from[end + 1] : from[end];
    const alias = next?.isName && !AFTER_TABLE.has(next.word) ? next : undefined;
    items.push({ source: from.slice(start, end), alias, before: from.slice(done, start) });
    done = end;
  }
  return { items, end: from.slice(done) };
}
