import { Cursor, findOutside, splitAtCommas } from "./cursor.ts";
import type { Dialect } from "./dialects.ts";
import { words } from "./functions.ts";
import { MAX_STATEMENT_BYTES, tooLong, Unanalysable } from "./limits.ts";
import type { Node, Parser } from "./parser.ts";
import { made, render, type Token } from "./tokens.ts";

/** Takes syntax that the parser lacks from the cursor, and gives some that has the same lineage. */
type Respelling = (cursor: Cursor) => Token[] | undefined;

const withoutBearing: Respelling = (cursor) => {
  const isTaken = cursor.take(
    "( + )",
    "OVERRIDING SYSTEM VALUE",
    "OVERRIDING USER VALUE",
    "WITH NO SCHEMA BINDING",
    "WITH CHECK OPTION",
    "WITH LOCAL CHECK OPTION",
    "WITH CASCADED CHECK OPTION",
    "WITH READ ONLY",
  );
  if (isTaken) return [];
  if (!cursor.take("WHERE CURRENT OF")) return undefined;
  cursor.path();
  return [];
};

/** Teradata's `born (TITLE 'Date of birth')` and `a + b (NAMED total)`. */
const attributes: Respelling = (cursor) => {
  if (cursor.dialect !== "teradata" || cursor.word() !== "(") return undefined;
  const isPhrase =
    /^(TITLE|FORMAT)$/u.test(cursor.word(1)) && cursor.tokens[cursor.at + 2]?.kind === "string";
  if (!isPhrase && cursor.word(1) !== "NAMED") return undefined;
  const named = splitAtCommas(cursor.group() ?? []).find(([first]) => first?.word === "NAMED");
  return named ? [...made("AS", named[0]), ...named.slice(1)] : [];
};

const BEFORE_QUERY = words("( ) UNION INTERSECT EXCEPT ALL");

/** `TABLE orders` is short for `SELECT * FROM orders`. */
const tableQuery: Respelling = (cursor) => {
  const { token, tokens, at } = cursor;
  if (cursor.word() !== "TABLE" || !/^(word|name)$/u.test(tokens[at + 1]?.kind ?? ""))
    return undefined;
  const followsTarget = tokens[0]?.word === "INSERT" && at > 2;
  if (at > 0 && !followsTarget && !BEFORE_QUERY.has(cursor.word(-1))) return undefined;
  if (/^(INTO|OVERWRITE)$/u.test(cursor.word(-1))) return undefined;
  cursor.at++;
  return made("SELECT * FROM", token);
};

/** Oracle's `:new.amount`. */
const triggerRow: Respelling = (cursor) => {
  if (cursor.dialect !== "oracle" || cursor.word() !== ":" || cursor.word(2) !== ".")
    return undefined;
  cursor.at += 2;
  return made(cursor.word(-1), cursor.token);
};

function joinWithCommas(parts: Token[][]): Token[] {
  return parts.flatMap((part, at) => (at === 0 ? part : [...made(",", part[0]), ...part]));
}

function spaced([first, ...rest]: Token[]): Token[] {
  return first ? [{ ...first, isSpaced: true }, ...rest] : [];
}

/** One assignment for each column of `(a, b) = …`, and `a = a + …` for `a += …`. */
function plainAssignments(assignment: Token[], dialect: Dialect): Token[][] {
  const [first] = assignment;
  const sql = (text: string) => made(text, first);
  const equals = findOutside(assignment, (word) => word === "=");
  const [left, right] = [assignment.slice(0, equals), assignment.slice(equals + 1)];
  const operator = left.at(-1);
  if (operator && /^[-+*/%&|^]$/u.test(operator.word)) {
    return [[...left.slice(0, -1), ...sql("="), ...left, ...sql("("), ...right, ...sql(")")]];
  }
  const index = left.findIndex(({ word }) => word === "[");
  if (index > 0) return [[...left.slice(0, index), ...sql("= ARRAY["), ...right, ...sql("]")]];
  const names = new Cursor(left, dialect).group();
  const row = new Cursor(right, dialect, right[0]?.word === "ROW" ? 1 : 0).group();
  if (!names || !row) return [assignment];
  const isQuery = /^(SELECT|WITH)$/u.test(row[0]?.word ?? "");
  const columns = splitAtCommas(names);
  if (isQuery && columns.length * row.length > MAX_STATEMENT_BYTES) throw tooLong();
  const cells = splitAtCommas(row);
  const list = joinWithCommas(columns.map((column) => column.slice(-1)));
  return columns.map((column, at) => {
    const picked = [
      ...sql("(SELECT"),
      ...spaced(column.slice(-1)),
      ...sql("FROM ("),
      ...row,
      ...sql(") assigned ("),
    ];
    return [
      ...spaced(column),
      ...sql("="),
      ...(isQuery ? [...picked, ...list, ...sql("))")] : (cells[at] ?? [])),
    ];
  });
}

const AFTER_SET = words("FROM WHERE WHEN RETURNING OUTPUT ORDER LIMIT OPTION DELETE )");

const assignments: Respelling = (cursor) => {
  if (cursor.word() !== "SET" || cursor.word(-1) === "CHARACTER") return undefined;
  const { token, dialect } = cursor;
  cursor.at++;
  const list = cursor.until(
    (word) => AFTER_SET.has(word) && !(word === "FROM" && cursor.word(-1) === "DISTINCT"),
  );
  const plain = splitAtCommas(list).flatMap((each) => plainAssignments(each, dialect));
  return [...made("SET", token), ...respell(joinWithCommas(plain), dialect, INSIDE_SET)];
};

const INSIDE_SET = [withoutBearing, attributes, tableQuery, triggerRow];

function respell(tokens: Token[], dialect: Dialect, respellings: Respelling[]): Token[] {
  const cursor = new Cursor(tokens, dialect);
  const parts: Token[][] = [];
  for (let { token } = cursor; token; { token } = cursor) {
    let replacement: Token[] | undefined;
    for (const respelling of token.word ? respellings : []) replacement ??= respelling(cursor);
    if (!replacement) cursor.at++;
    parts.push(replacement ?? [token]);
  }
  return parts.flat();
}

/** Throws `Unanalysable` unless the tokens are one statement. */
export function parseStatement(parser: Parser, tokens: Token[], dialect: Dialect): Node {
  const [first, last] = [tokens[0], tokens.at(-1)];
  if (last?.kind === "unclosed")
    throw new Unanalysable("A quote or a comment is never closed", last.line);
  if (tokens.length > MAX_STATEMENT_BYTES) throw tooLong();
  const template = tokens.find(
    ({ word }, at) => word === "{" && /^[{%]$/u.test(tokens[at + 1]?.word ?? ""),
  );
  const writes = tokens.some(({ word }) => word === "UPDATE");
  const respelled = respell(tokens, dialect, writes ? [...INSIDE_SET, assignments] : INSIDE_SET);
  const parsed = parser.parse(render(respelled), dialect);
  if (!parsed.ok && template) {
    throw new Unanalysable("This is a template, not SQL. Render it first", template.line);
  }
  if (!parsed.ok) throw new Unanalysable(parsed.message, (first?.line ?? 1) + parsed.line - 1);
  const [statement, another] = parsed.statements;
  if (statement && !another) return statement;
  throw new Unanalysable(`One statement was expected, and there are ${parsed.statements.length}`);
}
