import type { ast, Dialect as ParserDialect } from "@polyglot-sql/sdk";
import type { Dialect } from "./dialects.ts";
import { MAX_STATEMENT_BYTES, tooLong } from "./limits.ts";

/** An object whose one key is its kind, as in `{ select: {…} }`. */
export type Node = ast.Expression;
export type NodeKind = ast.ExpressionType;
/** What a node of this kind holds. */
export type Body<Kind extends NodeKind> = Kind extends unknown
  ? Extract<Node, Record<Kind, unknown>>[Kind]
  : never;
export type Identifier = ast.Identifier;
export type Join = ast.Join;
export type Select = ast.Select;
export type TableRef = ast.TableRef;

/** `line` and `column` count from 1. */
export interface ParseFailure {
  ok: false;
  message: string;
  line: number;
  column: number;
}

export interface Parser {
  parse(sql: string, dialect: Dialect): { ok: true; statements: Node[] } | ParseFailure;
  /** Throws if the node cannot be written in this dialect. */
  print(node: Node, dialect: Dialect): string;
}

const PARSER_NAMES: Partial<Record<Dialect, string>> = { ansi: "generic", postgres: "postgresql" };

function parserDialect(dialect: Dialect): ParserDialect {
  return (PARSER_NAMES[dialect] ?? dialect) as ParserDialect;
}

const SPLIT_IT = "Move a part of it into a CTE";

function plainMessage(error: string): string {
  if (/E_GUARD_AST_DEPTH|Maximum call stack/u.test(error)) {
    return `The statement chains more than 512 operators or unions. ${SPLIT_IT}`;
  }
  if (/E_GUARD_\w+_DEPTH|E_GUARD_\w*NESTING/u.test(error)) {
    return `The statement nests more than 32 levels deep, a subquery counting as two. ${SPLIT_IT}`;
  }
  // What it quotes is a piece of the statement, which may hold a secret.
  return error
    .replace(/^\w+ error at line \d+, column \d+: /u, "")
    .replace(/ (near \[|\(').*$/su, "");
}

const QUOTED_OR_DIVISION = /'[^']*'|"[^"]*"|--.*|\/\*[^]*?(?:\*\/|$)|\/\//gu;

/** The parser lacks DuckDB's `//`. `/~` stands in for it, and is as long, so every place stays true. */
function withStandIns(sql: string): string {
  return sql.replaceAll(QUOTED_OR_DIVISION, (piece) => (piece === "//" ? "/~" : piece));
}

/** The right side of a division without its `~`; nothing if it has none. */
function divisorIn(node: Node): object | undefined {
  if ("bitwise_not" in node) return node.bitwise_not.this;
  if (!("power" in node)) return undefined;
  const base = divisorIn(node.power.this);
  return base && { power: { ...node.power, this: base } };
}

function withoutStandIns(part: unknown): unknown {
  if (typeof part !== "object" || part === null) return part;
  if (Array.isArray(part)) return part.map(withoutStandIns);
  const entries: [string, unknown][] = Object.entries(part);
  const copy = Object.fromEntries(entries.map(([key, each]) => [key, withoutStandIns(each)]));
  const division = copy.div as Body<"div"> | undefined;
  const expression = division && divisorIn(division.right);
  return division && expression ? { int_div: { this: division.left, expression } } : copy;
}

/** The first call takes a few tenths of a second, to compile 22 MB of WebAssembly. */
export async function loadParser(): Promise<Parser> {
  const sdk = await import("@polyglot-sql/sdk");
  return {
    parse(sql, dialect) {
      if (Buffer.byteLength(sql) > MAX_STATEMENT_BYTES) {
        return { ok: false, message: tooLong().message, line: 1, column: 1 };
      }
      const parsable = dialect === "duckdb" ? withStandIns(sql) : sql;
      const result = sdk.parse(parsable, parserDialect(dialect));
      if (result.success) {
        const statements = parsable === sql ? result.ast : (withoutStandIns(result.ast) as Node[]);
        return { ok: true, statements };
      }
      return {
        ok: false,
        message: plainMessage(result.error),
        line: result.errorLine || 1,
        column: result.errorColumn || 1,
      };
    },
    print(node, dialect) {
      const { sql, error } = sdk.generate([node], parserDialect(dialect));
      if (sql?.[0] === undefined) throw new Error(`Cannot write SQL for ${dialect}: ${error}`);
      return sql[0];
    },
  };
}
