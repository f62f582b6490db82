import type { NamePart } from "./analysis.ts";
import { Cursor, splitAtCommas } from "./cursor.ts";
import { words } from "./functions.ts";
import type { Action, DeclaredColumn, Path } from "./steps.ts";
import { made, render, type Token, unquote } from "./tokens.ts";

// The parser refuses many vendors' table options, so only a definition's query is left to it.

const CONSTRAINTS = words("CONSTRAINT PRIMARY FOREIGN UNIQUE CHECK EXCLUDE FULLTEXT SPATIAL LIKE");
const TEMPORARY = words("TEMP TEMPORARY VOLATILE");

const AFTER_TYPE =
  words(`NOT NULL DEFAULT PRIMARY UNIQUE REFERENCES CHECK CONSTRAINT COLLATE COMMENT
  GENERATED AS IDENTITY AUTO_INCREMENT AUTOINCREMENT OPTIONS ENCODE CODEC FORMAT TITLE`);

export function isTemporaryName(path: Path): boolean {
  return (
    /^[#@]/u.test(path.at(-1)?.name ?? "") || /^(pg_temp|_session)$/iu.test(path.at(-2)?.name ?? "")
  );
}

/** `key text` is a column, and `KEY by_name (name)` is not. */
function isColumn(entry: Token[]): boolean {
  const [first = "", second] = entry.map(({ word }) => word);
  if (first === "PERIOD") return second !== "FOR";
  if (first !== "KEY" && first !== "INDEX") return !CONSTRAINTS.has(first);
  const open = entry.findIndex(({ word }) => word === "(");
  return open === -1 || open > 2 || /^(\d|MAX$)/iu.test(entry[open + 1]?.text ?? "");
}

export function columnsOf({ dialect }: Cursor, list: Token[] = []): DeclaredColumn[] {
  return splitAtCommas(list)
    .filter(isColumn)
    .flatMap((entry) => {
      const cursor = new Cursor(entry, dialect);
      const name = cursor.path().at(-1);
      const type = cursor.until(
        (word, at) =>
          AFTER_TYPE.has(word) || (word === "CHARACTER" && entry[at + 1]?.word === "SET"),
      );
      const text = render(type).replaceAll(/\s+/gu, " ").trim();
      return name ? { ...name, type: text || undefined } : [];
    });
}

function startsQuery({ tokens }: Cursor, at: number): boolean {
  let first = at;
  while (tokens[first]?.word === "(") first++;
  return /^(SELECT|SEL|WITH|VALUES|TABLE|FROM|PIVOT|UNPIVOT)$/u.test(tokens[first]?.word ?? "");
}

const AFTER_QUERY =
  /^(WITH (NO )?DATA|WITH NO SCHEMA|DISTRIBUTED (BY|RANDOMLY)|(UNIQUE |NO )?PRIMARY INDEX|ON COMMIT) /u;

function queryOf(cursor: Cursor): Token[] {
  const start = cursor.at;
  const phrase = (at: number) =>
    [0, 1, 2].map((ahead) => `${cursor.tokens[at + ahead]?.word ?? ""} `).join("");
  return cursor.until(
    (word, at) =>
      at > start &&
      /^(WITH|DISTRIBUTED|UNIQUE|NO|PRIMARY|ON)$/u.test(word) &&
      AFTER_QUERY.test(phrase(at)),
  );
}

/** The rest of CREATE TABLE or CREATE VIEW, from the name on. */
function readDefinition(cursor: Cursor, isView: boolean, modifiers: string[]): Action[] {
  cursor.take("IF NOT EXISTS");
  const own = cursor.path();
  // ClickHouse's materialised view may only fill another table.
  const fillsOther = isView && cursor.take("TO");
  const table = fillsOther ? cursor.path() : own;
  if (table.length === 0) return [{ kind: "problem", message: "The name of the table is missing" }];
  // Teradata puts options between the name and the columns.
  if (cursor.word() === ",") cursor.until((word) => word === "(" || word === "AS");
  const hasList = cursor.word() === "(" && !/^(SELECT|WITH|\()$/u.test(cursor.word(1));
  const list = hasList ? cursor.group() : undefined;
  const like = splitAtCommas(list ?? [])
    .filter(([first]) => first?.word === "LIKE")
    .map((entry) => new Cursor(entry, cursor.dialect, 1).path());
  let partitions: NamePart[] = [];
  let query: Token[] | undefined;
  while (cursor.token && !query) {
    const { token } = cursor;
    const isBare = token.word === "SELECT" || (token.word === "(" && cursor.word(1) === "SELECT");
    if (isBare || (startsQuery(cursor, cursor.at + 1) && cursor.take("AS")))
      query = queryOf(cursor);
    else if (cursor.take("LIKE", "PARTITION OF")) like.push(cursor.path());
    else if (cursor.take("INHERITS (")) like.push(...cursor.paths());
    else if (cursor.take("PARTITIONED BY")) {
      const typed = splitAtCommas(cursor.group() ?? []).filter(
        (entry) => entry[1]?.kind === "word",
      );
      partitions = typed.flatMap((entry) => columnsOf(cursor, entry));
    } else if (cursor.word(1) !== "GRANTS" && cursor.take("CLONE", "COPY")) {
      const from = cursor.at;
      cursor.path();
      query = [...made("SELECT * FROM", token), ...cursor.tokens.slice(from, cursor.at)];
    } else if (
      token.word === "AS" &&
      (isView || !list) &&
      !/^(STORED|ROW)$/u.test(cursor.word(-1))
    ) {
      cursor.at++;
      query = queryOf(cursor);
    } else if (!cursor.group()) cursor.at++;
  }
  const isTemporary = modifiers.some((word) => TEMPORARY.has(word)) || isTemporaryName(table);
  return [
    {
      kind: "create",
      table,
      isView: isView && !fillsOther,
      isTemporary,
      columns: columnsOf(cursor, list),
      partitions,
      like,
      query,
    },
  ];
}

const OTHER_OBJECTS =
  words(`INDEX SEQUENCE SCHEMA DATABASE TYPE DOMAIN ROLE USER EXTENSION POLICY RULE
  PUBLICATION STREAM STAGE PIPE SYNONYM MACRO SECRET SERVER STATISTICS ON AS FOR`);

/** After CREATE, or after the REPLACE or CACHE that stands for it. */
export function readCreate(cursor: Cursor, isTemporary = false): Action[] {
  const modifiers = cursor.until(
    (word) => word === "TABLE" || word === "VIEW" || OTHER_OBJECTS.has(word),
  );
  const isView = cursor.word() === "VIEW";
  if (!cursor.take("TABLE", "VIEW") || cursor.take("LOG ON")) return [];
  return readDefinition(cursor, isView, isTemporary ? ["TEMP"] : modifiers.map(({ word }) => word));
}

export function readDrop(cursor: Cursor): Action[] {
  cursor.take("TEMPORARY", "TEMP", "MATERIALIZED", "EXTERNAL", "FOREIGN", "DYNAMIC");
  if (!cursor.take("TABLE", "VIEW")) return [];
  cursor.take("IF EXISTS");
  return cursor.paths().map((table) => ({ kind: "drop", table }));
}

/** A new name with no schema stays in the table's schema. */
function rename(table: Path, other: Path): Action {
  return {
    kind: "rename",
    table,
    other: other.length === 1 ? [...table.slice(0, -1), ...other] : other,
  };
}

/** After RENAME, as MySQL and Oracle have it. */
export function readRenames(cursor: Cursor): Action[] {
  cursor.take("TABLES", "TABLE", "OBJECT", "VIEW");
  return splitAtCommas(cursor.until()).flatMap((pair) => {
    const each = new Cursor(pair, cursor.dialect);
    const table = each.path();
    return each.take("TO", "AS") ? [rename(table, each.path())] : [];
  });
}

/** After T-SQL's `EXEC sp_rename`. */
export function readRenameCall(cursor: Cursor): Action[] {
  const strings = cursor.until().filter(({ kind }) => kind === "string");
  const [table, other, object] = strings.map((token) =>
    unquote(token)
      .split(".")
      .map((name) => ({ name: name.replaceAll(/^\[|\]$/gu, ""), isQuoted: name.startsWith("[") })),
  );
  if (!table || !other) return [];
  const kind = object?.[0]?.name.toUpperCase() ?? "OBJECT";
  if (kind === "OBJECT") return [rename(table, other)];
  if (kind !== "COLUMN") return [];
  return [
    { kind: "alter_column", table: table.slice(0, -1), from: table.at(-1), to: other.at(-1) },
  ];
}

const NOT_COLUMNS = words("PARTITION INDEX KEY DEFAULT IF ROW SEARCH CLUSTERING PROJECTION");

function readChange(cursor: Cursor, table: Path): Action[] {
  if (cursor.take("RENAME TO", "RENAME AS")) return [rename(table, cursor.path())];
  if (cursor.take("SWAP WITH")) return [{ kind: "swap", table, other: cursor.path() }];
  if (cursor.take("SET SCHEMA")) return [rename(table, [...cursor.path(), ...table.slice(-1)])];
  if (cursor.take("SWITCH", "EXCHANGE")) {
    cursor.until((word) => word === "TO" || word === "WITH");
    if (cursor.take("TO", "WITH TABLE")) return [{ kind: "swap", table, other: cursor.path() }];
  }
  const verb = cursor.word();
  if (!cursor.take("ADD", "DROP", "RENAME", "CHANGE")) return [];
  const isSaid = cursor.take("COLUMNS", "COLUMN");
  cursor.take("IF NOT EXISTS", "IF EXISTS");
  if (!isSaid && (NOT_COLUMNS.has(cursor.word()) || CONSTRAINTS.has(cursor.word()))) return [];
  if (verb === "ADD" || verb === "DROP") {
    const names = columnsOf(cursor, cursor.group() ?? cursor.until());
    return names.map((name) => ({
      kind: "alter_column",
      table,
      [verb === "ADD" ? "to" : "from"]: name,
    }));
  }
  const from = cursor.path();
  if (verb === "RENAME" && !cursor.take("TO")) return [rename(table, from)];
  return [{ kind: "alter_column", table, from: from.at(-1), to: cursor.path().at(-1) }];
}

/** After ALTER. */
export function readAlter(cursor: Cursor): Action[] {
  cursor.take("MATERIALIZED");
  const isView = cursor.word() === "VIEW";
  if (!cursor.take("TABLE", "VIEW")) return [];
  cursor.take("IF EXISTS");
  cursor.take("ONLY");
  const start = cursor.at;
  const table = cursor.path();
  if (isView && /^(AS|\(|WITH)$/u.test(cursor.word())) {
    return readDefinition(new Cursor(cursor.tokens, cursor.dialect, start), true, []);
  }
  const changes = splitAtCommas(cursor.until());
  // T-SQL and Snowflake say ADD or DROP once for several columns.
  const verb =
    changes[0]?.slice(0, 1).filter(({ word }) => word === "ADD" || word === "DROP") ?? [];
  return changes.flatMap((change) => {
    const hasVerb = /^(ADD|DROP|ALTER|MODIFY|CHANGE|RENAME|SET|OWNER|ALGORITHM|LOCK)$/u.test(
      change[0]?.word ?? "",
    );
    return readChange(new Cursor(hasVerb ? change : [...verb, ...change], cursor.dialect), table);
  });
}
