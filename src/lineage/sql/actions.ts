import { Cursor, findOutside, splitAtCommas } from "./cursor.ts";
import {
  columnsOf,
  isTemporaryName,
  readAlter,
  readCreate,
  readDrop,
  readRenameCall,
  readRenames,
} from "./definitions.ts";
import { type Dialect, hasTrait } from "./dialects.ts";
import { words } from "./functions.ts";
import type { Action, Path } from "./steps.ts";
import { made, type Token } from "./tokens.ts";

const WITHOUT_LINEAGE =
  words(`ABORT ANALYZE ASSERT ATTACH BREAK CALL CHECKPOINT CLOSE CLUSTER COLLECT
  COMMENT COMMIT CONTINUE DATABASE DBCC DEALLOCATE DENY DESC DESCRIBE DETACH DISABLE DISCARD ENABLE EXIT
  EXPLAIN FLUSH GET GOTO GRANT INSTALL ITERATE LEAVE LISTEN LOCK MSCK NOTIFY NULL OPTIMIZE PERFORM
  PIPE PRAGMA PREPARE PRINT RAISE RAISERROR REFRESH REINDEX RELEASE RESET RESIGNAL RETURN REVOKE
  ROLLBACK SAVE SAVEPOINT SECURITY SHOW SIGNAL START SUMMARIZE THROW UNCACHE UNLOCK UNSET USE VACUUM
  WAITFOR`);
const WRITES = words("INSERT UPDATE DELETE MERGE");

function problem(message: string): Action[] {
  return [{ kind: "problem", message }];
}

export function createFrom(
  table: Path,
  query: Token[] | undefined,
  isTemporary: boolean,
): Action & { kind: "create" } {
  return {
    kind: "create",
    table,
    isView: false,
    isTemporary,
    columns: [],
    partitions: [],
    like: [],
    query,
  };
}

function assign(variables: Path, expression: Token[]): Action[] {
  const query =
    expression.length > 0
      ? [...made("SELECT (", expression[0]), ...expression, ...made(")", expression.at(-1))]
      : undefined;
  const readsTable = expression.some(({ kind }) => kind === "word");
  return [{ kind: "assign", variables, query: readsTable ? query : undefined }];
}

/** One declaration: a variable, a cursor or a table variable. */
export function readDeclaration(cursor: Cursor): Action[] {
  const isCursor = cursor.take("CURSOR");
  const variables = cursor.paths().flat();
  cursor.take("AS");
  if (!isCursor && cursor.word(1) === "(" && cursor.take("TABLE")) {
    return [
      { ...createFrom(variables, undefined, true), columns: columnsOf(cursor, cursor.group()) },
    ];
  }
  const type = cursor.until((word) => /^(FOR|IS|DEFAULT|:=|=)$/u.test(word));
  const isQuery = isCursor || type.some(({ word }) => word === "CURSOR");
  cursor.at++;
  const value = cursor.until();
  return isQuery && value.length > 0
    ? [{ kind: "assign", variables, query: value }]
    : assign(variables, value);
}

/** `SELECT @a = x, @b = y FROM …` as a plain query, and its variables. */
function readSelectedVariables(cursor: Cursor): Action[] | undefined {
  const { tokens } = cursor;
  const isAssignment = (word: string, at: number) =>
    word.startsWith("@") && tokens[at + 1]?.word === "=";
  const listEnd = findOutside(tokens, (word) => word === "FROM");
  const places: number[] = [];
  for (
    let at = findOutside(tokens, isAssignment);
    at < listEnd;
    at = findOutside(tokens, isAssignment, at + 1)
  ) {
    places.push(at);
  }
  if (places.length === 0) return undefined;
  const variables = places.map((at) => ({ name: tokens[at]?.text ?? "", isQuoted: false }));
  return [{ kind: "assign", variables, query: tokens }];
}

/** Hive's `FROM source INSERT … SELECT … INSERT … SELECT …`, as one INSERT for each target. */
function splitInserts(tokens: Token[], first: number): Action[] {
  const fromAt = findOutside(tokens, (word) => word === "FROM");
  const actions: Action[] = [];
  for (let start = first; start < tokens.length;) {
    const end = findOutside(tokens, (word) => word === "INSERT", start + 1);
    const insert = tokens.slice(start, end);
    const clause = findOutside(insert, (word) =>
      /^(WHERE|GROUP|HAVING|ORDER|SORT|CLUSTER|DISTRIBUTE|LIMIT|LATERAL)$/u.test(word),
    );
    const from = tokens
      .slice(fromAt, first)
      .map((token, at) => (at === 0 ? { ...token, isSpaced: true } : token));
    const statement = [
      ...tokens.slice(0, fromAt),
      ...insert.slice(0, clause),
      ...from,
      ...insert.slice(clause),
    ];
    actions.push({ kind: "modify", statement });
    start = end;
  }
  return actions;
}

/** DuckDB's `UNPIVOT … INTO NAME a VALUE b`. */
function isUnpivotNames(tokens: Token[], into: number): boolean {
  return tokens[into + 1]?.word === "NAME" && /^VALUES?$/u.test(tokens[into + 3]?.word ?? "");
}

/** A statement that starts as a query may yet write: after its CTEs, in them, or with INTO. */
function readQuery(cursor: Cursor, isInRoutine: boolean): Action[] {
  const { tokens, dialect } = cursor;
  const isWrite = (word: string, at: number) =>
    WRITES.has(word) &&
    tokens[at - 1]?.word !== "FOR" &&
    (word === "MERGE" || tokens[at + 1]?.word !== "(");
  const verb = findOutside(tokens, (word, at) => word === "SELECT" || isWrite(word, at));
  if (WRITES.has(tokens[verb]?.word ?? "")) {
    const isFromFirst = findOutside(tokens, (word) => word === "FROM") < verb;
    return isFromFirst ? splitInserts(tokens, verb) : [{ kind: "modify", statement: tokens }];
  }
  const before = cursor.until(
    (word, at) => word === "BULK" || (word === "INTO" && !isUnpivotNames(tokens, at)),
  );
  if (!cursor.take("INTO", "BULK COLLECT INTO")) {
    const variables = hasTrait(dialect, "transact") ? readSelectedVariables(cursor) : undefined;
    if (variables) return variables;
    const writes = tokens.some(({ word }, at) => tokens[at - 1]?.word === "(" && isWrite(word, at));
    if (writes) return [{ kind: "modify", statement: tokens }];
    return isInRoutine ? [] : [{ kind: "query", query: tokens }];
  }
  if (cursor.take("OUTFILE", "DUMPFILE")) return [];
  const isTemporary =
    cursor.word(1) !== "." && cursor.word(1) !== "FROM" && cursor.take("TEMP", "TEMPORARY");
  cursor.take("STRICT", "UNLOGGED");
  cursor.take("TABLE");
  const targets: Path[] = [];
  do {
    cursor.take(":");
    targets.push(cursor.path());
  } while (cursor.take(","));
  const query = [...before, ...cursor.until()];
  const [table = []] = targets;
  const isTable =
    hasTrait(dialect, "transact") ||
    isTemporary ||
    !(isInRoutine || table[0]?.name.startsWith("@"));
  if (isTable) return [createFrom(table, query, isTemporary || isTemporaryName(table))];
  return [{ kind: "assign", variables: targets.flatMap((path) => path.slice(0, 1)), query }];
}

function readFetch(cursor: Cursor): Action[] {
  const source = cursor
    .until((word) => word === "INTO")
    .findLast(({ word }) => !/^(BULK|COLLECT)$/u.test(word));
  if (!source || !cursor.take("INTO")) return [];
  return [
    {
      kind: "assign",
      variables: cursor.paths().flat(),
      cursor: { name: source.text, isQuoted: false },
    },
  ];
}

function readExecute(cursor: Cursor): Action[] {
  if (cursor.take("AS")) return [];
  const isDynamic = !hasTrait(cursor.dialect, "transact") || cursor.word() === "(";
  const name = isDynamic ? "" : (cursor.path().at(-1)?.name.toLowerCase() ?? "");
  if (name === "sp_rename") return readRenameCall(cursor);
  if (!isDynamic && name !== "sp_executesql") return [];
  return problem(
    "SQL that is built at run time is not analysed. Declare its lineage under mappings",
  );
}

function readAssignment(cursor: Cursor): Action[] | undefined {
  const variables = cursor.path().slice(0, 1);
  return cursor.take(":=", "=", "+ =") ? assign(variables, cursor.until()) : undefined;
}

/** What one plain statement does. It holds no control flow. */
export function readActions(tokens: Token[], dialect: Dialect, isInRoutine: boolean): Action[] {
  const cursor = new Cursor(tokens, dialect);
  const head = cursor.word();
  if (/^(SELECT|SEL|WITH|FROM|VALUES|TABLE|PIVOT|UNPIVOT|\()$/u.test(head))
    return readQuery(cursor, isInRoutine);
  if (cursor.take("UPDATE STATISTICS")) return [];
  if (WRITES.has(head) || (head === "REPLACE" && cursor.word(1) !== "VIEW")) {
    // What RETURNING … INTO gives to variables is not followed.
    const returning = findOutside(tokens, (word) => word === "RETURNING");
    return [{ kind: "modify", statement: tokens.slice(0, returning) }];
  }
  if (cursor.take("CREATE", "REPLACE", "CACHE")) return readCreate(cursor, head === "CACHE");
  if (cursor.take("DROP")) return readDrop(cursor);
  if (cursor.take("ALTER")) return readAlter(cursor);
  if (cursor.take("RENAME")) return readRenames(cursor);
  if (cursor.take("TRUNCATE TABLE", "TRUNCATE"))
    return cursor.paths().map((table) => ({ kind: "truncate", table }));
  if (cursor.take("EXCHANGE TABLES")) {
    const table = cursor.path();
    return cursor.take("AND") ? [{ kind: "swap", table, other: cursor.path() }] : [];
  }
  if (cursor.take("EXECUTE", "EXEC")) return readExecute(cursor);
  if (cursor.take("FETCH")) return readFetch(cursor);
  if (cursor.take("OPEN"))
    return readDeclaration(cursor).filter((action) => "query" in action && action.query);
  if (cursor.take("DECLARE", "LET")) {
    const parts =
      hasTrait(dialect, "transact") && cursor.word().startsWith("@")
        ? splitAtCommas(cursor.until())
        : [cursor.until()];
    return parts.flatMap((part) => readDeclaration(new Cursor(part, dialect)));
  }
  if (cursor.take("SET")) {
    const isVariable = isInRoutine || dialect === "bigquery" || cursor.word().startsWith("@");
    return (isVariable && readAssignment(cursor)) || [];
  }
  if (/^(COPY|LOAD|BULK|UNLOAD|EXPORT)$/u.test(head)) {
    const movesRows = tokens.length > 2 && !tokens.some(({ word }) => word === "STDIN");
    return movesRows ? problem(`${head} is not analysed. Declare its lineage under mappings`) : [];
  }
  if (WITHOUT_LINEAGE.has(head)) return [];
  const assignment = isInRoutine ? readAssignment(cursor) : undefined;
  if (assignment) return assignment;
  // A call of another procedure.
  if (isInRoutine && (cursor.word() === "(" || !cursor.token)) return [];
  if (head === "{") return problem("This is a template, not SQL. Render it first");
  const shown = tokens[0]?.kind === "word" ? tokens[0].text.slice(0, 40) : "this";
  return problem(`No statement of the dialect ${dialect} starts with ${shown}`);
}
