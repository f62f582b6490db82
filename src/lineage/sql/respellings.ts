import { Cursor, findOutside, splitAtCommas } from "./cursor.ts";
import { hasTrait } from "./dialects.ts";
import { words } from "./functions.ts";
import { joinWithCommas, made, spaced, type Token } from "./tokens.ts";

/** Takes syntax that the parser lacks from the cursor, and gives some that has the same lineage. */
export type Respelling = (cursor: Cursor) => Token[] | undefined;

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

/** T-SQL's `UPDATE TOP (10) t`. */
const topRows: Respelling = (cursor) => {
  const isWrite = cursor.word() === "TOP" && /^(UPDATE|DELETE|MERGE)$/u.test(cursor.word(-1));
  if (!isWrite || cursor.word(1) !== "(") return undefined;
  cursor.at++;
  cursor.group();
  cursor.take("PERCENT");
  return [];
};

const AFTER_INSERT = words(`INTO OVERWRITE ALL FIRST WHEN OR IGNORE LOW_PRIORITY HIGH_PRIORITY
  DELAYED VALUES ROW DEFAULT BY TABLE`);

/** Several dialects may leave out INTO. */
const bareInsert: Respelling = (cursor) => {
  if (cursor.word() !== "INSERT" || cursor.word(-1) === "THEN") return undefined;
  const { token, tokens, at } = cursor;
  if (!tokens[at + 1] || tokens[at + 1]?.kind === "symbol" || AFTER_INSERT.has(cursor.word(1)))
    return undefined;
  cursor.at++;
  if (cursor.word(1) === "(" && cursor.take("TOP") && cursor.group()) cursor.take("INTO");
  return made("INSERT INTO", token);
};

/** Whether the cursor is right after `INTO table`, or after that and an alias. */
function followsTarget({ tokens, at, dialect }: Cursor): boolean {
  const before = tokens.slice(Math.max(at - 8, 0), at);
  const into = before.findLastIndex(({ word }) => /^(INTO|INSERT|OVERWRITE)$/u.test(word));
  const target = new Cursor(before, dialect, into + 1);
  target.take("TABLE");
  if (into === -1 || target.path().length === 0) return false;
  target.take("AS");
  return (
    !target.token ||
    (target.at === before.length - 1 && !/^(VALUES?|SELECT|USING|\()$/u.test(target.word()))
  );
}

/** `INSERT INTO t ((SELECT …))` and `INSERT INTO t x (x.a)`, which look like no list of columns. */
const afterTarget: Respelling = (cursor) => {
  if (cursor.word() !== "(" || (cursor.word(1) !== "(" && cursor.word(2) !== ".")) return undefined;
  if (!followsTarget(cursor)) return undefined;
  const { token } = cursor;
  if (cursor.take("( (")) return made("SELECT * FROM ((", token);
  const names = splitAtCommas(cursor.group() ?? []).map((path) => path.slice(-1));
  return [...made("(", token), ...joinWithCommas(names), ...made(")", names.at(-1)?.[0])];
};

/** T-SQL's `INSERT INTO t WITH (TABLOCK)`. */
const targetHints: Respelling = (cursor) => {
  if (cursor.word() !== "WITH" || cursor.word(1) !== "(" || !followsTarget(cursor))
    return undefined;
  if (!hasTrait(cursor.dialect, "transact")) return undefined;
  cursor.at++;
  cursor.group();
  return [];
};

const TERADATA_TYPES = words(`CHAR CHARACTER VARCHAR INTEGER INT SMALLINT BIGINT BYTEINT DECIMAL
  FLOAT DATE TIME TIMESTAMP`);

/** Teradata's `born (DATE, TITLE 'Date of birth')` and `a + b (NAMED total)`. */
const attributes: Respelling = (cursor) => {
  if (cursor.dialect !== "teradata" || cursor.word() !== "(") return undefined;
  const isPhrase = (at: number) =>
    cursor.word(at) === "NAMED" ||
    (/^(TITLE|FORMAT)$/u.test(cursor.word(at)) &&
      cursor.tokens[cursor.at + at + 1]?.kind === "string");
  const isTyped = TERADATA_TYPES.has(cursor.word(1)) && [3, 6, 8].some(isPhrase);
  if (!isPhrase(1) && !isTyped) return undefined;
  const parts = splitAtCommas(cursor.group() ?? []);
  const named = parts.find(([first]) => first?.word === "NAMED");
  const [type = []] = parts;
  return [
    ...(isTyped ? [...made("::", type[0]), ...type] : []),
    ...(named ? [...made("AS", named[0]), ...named.slice(1)] : []),
  ];
};

/** Teradata's `LOCKING ROW FOR ACCESS`. */
const locking: Respelling = (cursor) => {
  if (cursor.dialect !== "teradata" || cursor.at > 0 || !cursor.take("LOCKING", "LOCK"))
    return undefined;
  cursor.until((word) => /^(SEL|SELECT|WITH|\()$/u.test(word));
  return [];
};

const BEFORE_QUERY = words("( ) UNION INTERSECT EXCEPT ALL");

/** `TABLE orders` is short for `SELECT * FROM orders`. */
const tableQuery: Respelling = (cursor) => {
  const { token, tokens, at } = cursor;
  if (cursor.word() !== "TABLE" || !/^(word|name)$/u.test(tokens[at + 1]?.kind ?? ""))
    return undefined;
  if (at > 0 && !followsTarget(cursor) && !BEFORE_QUERY.has(cursor.word(-1))) return undefined;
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

/** Oracle's MERGE may end an UPDATE with `DELETE WHERE`, which is a clause of its own elsewhere. */
const deleteWhere: Respelling = (cursor) => {
  const { token } = cursor;
  if (cursor.dialect !== "oracle" || cursor.at === 0 || !cursor.take("DELETE WHERE"))
    return undefined;
  const condition = cursor.until((word) => word === "WHEN" || word === "LOG");
  return [
    ...made("WHEN MATCHED AND", token),
    ...spaced(condition),
    ...made("THEN DELETE", condition.at(-1)),
  ];
};

/** DuckDB's MERGE may leave out the columns. They then go by place, unless it says BY NAME. */
const wholeRows: Respelling = (cursor) => {
  const { token } = cursor;
  if (cursor.dialect !== "duckdb" || cursor.word(-1) !== "THEN") return undefined;
  const verb = cursor.word();
  if (!cursor.take("INSERT BY NAME", "UPDATE BY NAME")) return undefined;
  return made(verb === "INSERT" ? "INSERT *" : "UPDATE SET *", token);
};

const BEFORE_TABLE = words("FROM JOIN INTO INSERT UPDATE MERGE USING DELETE");

/** BigQuery's `my-project.sales.orders`. */
const hyphenatedProject: Respelling = (cursor) => {
  const { token, tokens, at, dialect } = cursor;
  if (dialect !== "bigquery" || token?.kind !== "word" || cursor.word(1) !== "-") return undefined;
  if (tokens[at + 1]?.isSpaced || !BEFORE_TABLE.has(cursor.word(-1))) return undefined;
  const path = cursor.path().map(({ name, isQuoted }) => (isQuoted ? name : name.toLowerCase()));
  if (path.length > 2) return made(`\`${path.join(".")}\``, token);
  cursor.at = at;
  return undefined;
};

/** PostgreSQL's `jsonb_to_record(j) r(a integer)`. */
const typedColumns: Respelling = (cursor) => {
  const { token, tokens, at } = cursor;
  if (cursor.dialect !== "postgres" || cursor.word() !== "(") return undefined;
  const isAlias =
    cursor.word(cursor.word(-2) === "AS" ? -3 : -2) === ")" && !AFTER_CALL.has(cursor.word(-1));
  const isPair = [-1, 1, 2].every((ahead) => /^(word|name)$/u.test(tokens[at + ahead]?.kind ?? ""));
  if (!isAlias || !isPair || !POSTGRES_TYPES.has(cursor.word(2))) return undefined;
  const names = splitAtCommas(cursor.group() ?? []).map((entry) => entry.slice(0, 1));
  return [...made("(", token), ...joinWithCommas(names), ...made(")", names.at(-1)?.[0])];
};

const AFTER_CALL = words("AS OVER FILTER WITH SELECT ON AND OR WHERE FROM JOIN IN UNION THEN ELSE");
const POSTGRES_TYPES = words(`TEXT INT INTEGER SMALLINT BIGINT INT2 INT4 INT8 NUMERIC DECIMAL REAL
  DOUBLE FLOAT FLOAT8 BOOLEAN BOOL CHARACTER VARCHAR CHAR DATE TIME TIMESTAMP TIMESTAMPTZ INTERVAL
  JSON JSONB UUID BYTEA NAME OID`);

const CLAUSES = words(") HAVING ORDER LIMIT QUALIFY WINDOW UNION EXCEPT INTERSECT ;");

/** DuckDB lets a comma end a GROUP BY. */
const lastComma: Respelling = (cursor) => {
  if (cursor.dialect !== "duckdb" || cursor.word() !== ",") return undefined;
  if (cursor.tokens[cursor.at + 1] && !CLAUSES.has(cursor.word(1))) return undefined;
  cursor.at++;
  return [];
};

/** DuckDB's `* REPLACE a + 1 AS a`. */
const bareReplace: Respelling = (cursor) => {
  const { token } = cursor;
  if (cursor.dialect !== "duckdb" || cursor.word(2) === "(" || cursor.word(1) !== "REPLACE")
    return undefined;
  if (!cursor.take("* REPLACE")) return undefined;
  const from = cursor.at;
  cursor.at = findOutside(cursor.tokens, (word) => word === "AS", from) + 2;
  const replacement = cursor.tokens.slice(from, cursor.at);
  return [...made("* REPLACE (", token), ...replacement, ...made(")", replacement.at(-1))];
};

/** DuckDB's `* LIKE 'price%'`, as a call that `select-list.ts` knows. */
const starFilter: Respelling = (cursor) => {
  const { token } = cursor;
  if (!hasTrait(cursor.dialect, "starFilters") || cursor.word() !== "*") return undefined;
  const from = cursor.at;
  if (!cursor.take("* LIKE", "* ILIKE", "* NOT LIKE", "* NOT ILIKE")) return undefined;
  const test = cursor.tokens.slice(from + 1, ++cursor.at);
  return [...made("COLUMNS(c", token), ...test, ...made(")", test.at(-1))];
};

/** DuckDB's `TABLESAMPLE 10 PERCENT`. */
const bareSample: Respelling = (cursor) => {
  if (cursor.tokens[cursor.at + 1]?.kind !== "number" || !cursor.take("TABLESAMPLE"))
    return undefined;
  cursor.at++;
  cursor.take("PERCENT", "%", "ROWS");
  return [];
};

export const RESPELLINGS = [
  withoutBearing,
  topRows,
  bareInsert,
  afterTarget,
  targetHints,
  attributes,
  locking,
  tableQuery,
  triggerRow,
  deleteWhere,
  wholeRows,
  hyphenatedProject,
  typedColumns,
  lastComma,
  bareReplace,
  starFilter,
  bareSample,
];
