import type { NamePart } from "./analysis.ts";
import type { Token } from "./tokens.ts";

export type Path = NamePart[];

export interface DeclaredColumn extends NamePart {
  type?: string;
}

/** What a statement does, as far as its words tell. Queries are left as tokens for the parser. */
export type Action =
  | {
      kind: "create";
      table: Path;
      isView: boolean;
      isTemporary: boolean;
      columns: DeclaredColumn[];
      /** Hive's PARTITIONED BY adds these after the others. */
      partitions: NamePart[];
      /** Tables whose columns it takes, without their rows. */
      like: Path[];
      query?: Token[];
    }
  | { kind: "drop" | "truncate"; table: Path }
  | { kind: "rename"; table: Path; other: Path }
  | { kind: "swap"; table: Path; other: Path }
  /** Adds a column if there is no `from`, and drops it if there is no `to`. */
  | { kind: "alter_column"; table: Path; from?: NamePart; to?: NamePart }
  | { kind: "modify"; statement: Token[] }
  /** A query whose rows go to the caller. */
  | { kind: "query"; query: Token[] }
  /** Gives variables, a record or a cursor the columns of a query or of another cursor. */
  | { kind: "assign"; variables: NamePart[]; query?: Token[]; cursor?: NamePart }
  /** The start or end of a procedure, function or block. `trigger` is the table that fires it. */
  | { kind: "routine"; trigger?: Path }
  | { kind: "problem"; message: string };

export type Step = Action & { line: number; sql: string };
