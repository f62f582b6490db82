import type { NamePart } from "./analysis.ts";
import type { Dialect } from "./dialects.ts";
import { MAX_STEPS, Unanalysable } from "./limits.ts";
import type { Body, Node, Parser } from "./parser.ts";
import type { Column, Item, Relation, Trail } from "./relation.ts";

/** What stays the same throughout one statement. */
export interface Context {
  parser: Parser;
  dialect: Dialect;
  /** What a name means, where no CTE has it. */
  table(path: NamePart[]): Relation;
  /** Analyses a nested query. It is passed along because queries and expressions hold each other. */
  query(node: Node, outer: Scope): Relation;
  /** Analyses an INSERT, UPDATE or DELETE in a CTE, and gives the rows that it returns. */
  modify?(node: Node, outer: Scope): Relation;
  /** A routine's parameters and variables, by key. */
  variables?: Map<string, Column>;
  steps: number;
}

/** One table, subquery or function in a FROM clause. */
export interface Source {
  alias?: string;
  /** The keys of the table's own name. */
  path: string[];
  relation: Relation;
}

/** The names that an expression can see. */
export interface Scope {
  context: Context;
  outer?: Scope;
  ctes?: Map<string, Relation>;
  sources: Source[];
  /** The sources' columns as a star gives them, where USING has merged some. */
  items: Item[];
  /** Outputs that may be named, by key. */
  aliases?: Map<string, Column>;
  /** When an output is chosen over a source's column of the same name. */
  aliasesWin?: "always" | "over_unknown";
  /** The references that the query writes with a qualifier, by the key of their column. */
  qualified?: () => Map<string, string[][]>;
  windows?: Map<string, Body<"over">>;
  /** Gathers what the query reads, and what decides its rows. */
  trail: Trail;
}

export function innerScope(outer: Scope, trail: Trail = outer.trail): Scope {
  return { context: outer.context, outer, sources: [], items: [], trail };
}

export function spend(context: Context, steps: number): void {
  context.steps += steps;
  if (context.steps > MAX_STEPS) {
    throw new Unanalysable(
      `The statement takes more than ${MAX_STEPS} steps to analyse. Move a part of it into a view`,
    );
  }
}
