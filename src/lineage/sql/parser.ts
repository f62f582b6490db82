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
  if (error.includes("E_GUARD_AST_DEPTH")) {
    return `The statement chains more than 512 operators or unions. ${SPLIT_IT}`;
  }
  if (/E_GUARD_\w+_DEPTH|E_GUARD_\w*NESTING/u.test(error)) {
    return `The statement nests more than 32 levels deep, a subquery counting as two. ${SPLIT_IT}`;
  }
  // What follows "near" is a piece of the statement, which may hold a secret.
  return error.replace(/^\w+ error at line \d+, column \d+: /u, "").replace(/ near \[.*$/su, "");
}

/** The first call takes a few tenths of a second, to compile 22 MB of WebAssembly. */
export async function loadParser(): Promise<Parser> {
  const sdk = await import("@polyglot-sql/sdk");
  return {
    parse(sql, dialect) {
      if (Buffer.byteLength(sql) > MAX_STATEMENT_BYTES) {
        return { ok: false, message: tooLong().message, line: 1, column: 1 };
      }
      const result = sdk.parse(sql, parserDialect(dialect));
      if (result.success) return { ok: true, statements: result.ast };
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
