import { plainAssignments } from "./assignments.ts";
import { Cursor, splitAtCommas } from "./cursor.ts";
import type { Dialect } from "./dialects.ts";
import { words } from "./functions.ts";
import { MAX_STATEMENT_BYTES, tooLong, Unanalysable } from "./limits.ts";
import type { Node, ParseFailure, Parser } from "./parser.ts";
import { type Respelling, RESPELLINGS } from "./respellings.ts";
import { joinWithCommas, made, render, type Token } from "./tokens.ts";

const AFTER_SET = words("FROM WHERE WHEN RETURNING OUTPUT ORDER LIMIT OPTION DELETE )");

const assignments: Respelling = (cursor) => {
  if (cursor.word() !== "SET" || cursor.word(-1) === "CHARACTER") return undefined;
  const { token, tokens, dialect } = cursor;
  cursor.at++;
  const list = cursor.until(
    (word, at) => AFTER_SET.has(word) && !(word === "FROM" && tokens[at - 1]?.word === "DISTINCT"),
  );
  const plain = splitAtCommas(list).flatMap((each) => plainAssignments(each, dialect));
  return [...made("SET", token), ...respell(joinWithCommas(plain), dialect, RESPELLINGS)];
};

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

const STATEMENT_START = /^(INSERT|UPDATE|DELETE|MERGE|CREATE|DROP|ALTER)$/iu;

/** Names the word at which the parser stopped. A string is never shown, since it may be a secret. */
function complaint({ message, line, column }: ParseFailure, sql: string, dialect: Dialect): string {
  if (!/^(Invalid|Unexpected|Expected)/u.test(message)) return message;
  const before = (sql.split("\n")[line - 1] ?? "").slice(0, column - 1).slice(-40);
  const last = /[a-z_]\w*$|[^\w\s'"`$]$/iu.exec(before)?.[0];
  const fix = STATEMENT_START.test(last ?? "")
    ? "A semicolon may be missing before it"
    : "Check the SQL and the dialect";
  return `It does not parse as ${dialect} SQL${last ? `, at "${last}"` : ""}. ${fix}`;
}

/** Throws `Unanalysable` unless the tokens are one statement. */
export function parseStatement(parser: Parser, tokens: Token[], dialect: Dialect): Node {
  const last = tokens.at(-1);
  if (last?.kind === "unclosed")
    throw new Unanalysable("A quote or a comment is never closed", last.line);
  if (tokens.length > MAX_STATEMENT_BYTES) throw tooLong();
  const template = tokens.find(
    ({ word }, at) => word === "{" && /^[{%]$/u.test(tokens[at + 1]?.word ?? ""),
  );
  const writes = tokens.some(({ word }) => word === "UPDATE");
  const respelled = respell(tokens, dialect, writes ? [...RESPELLINGS, assignments] : RESPELLINGS);
  const sql = render(respelled);
  const parsed = parser.parse(sql, dialect);
  if (!parsed.ok && template) {
    throw new Unanalysable("This is a template, not SQL. Render it first", template.line);
  }
  if (!parsed.ok)
    throw new Unanalysable(
      complaint(parsed, sql, dialect),
      (respelled[0]?.line ?? 1) + parsed.line - 1,
    );
  const [statement, another] = parsed.statements;
  if (statement && !another) return statement;
  throw new Unanalysable(`One statement was expected, and there are ${parsed.statements.length}`);
}
