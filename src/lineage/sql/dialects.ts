export const DIALECTS = [
  "ansi",
  "athena",
  "bigquery",
  "clickhouse",
  "databricks",
  "duckdb",
  "fabric",
  "hive",
  "mysql",
  "oracle",
  "postgres",
  "presto",
  "redshift",
  "snowflake",
  "spark",
  "sqlite",
  "starrocks",
  "teradata",
  "trino",
  "tsql",
] as const;

export type Dialect = (typeof DIALECTS)[number];

const OTHER_NAMES = new Map<string, Dialect>([
  ["postgresql", "postgres"],
  ["mssql", "tsql"],
  ["sqlserver", "tsql"],
  ["synapse", "tsql"],
  ["mariadb", "mysql"],
  ["sparksql", "spark"],
]);

/** By its name here, or by the one that a driver or a dbt adapter has for it. */
export function dialectNamed(text: string): Dialect | undefined {
  const name = text.toLowerCase();
  return DIALECTS.find((dialect) => dialect === name) ?? OTHER_NAMES.get(name);
}

const SPARK = ["spark", "databricks"] as const;
const TRINO = ["trino", "presto", "athena"] as const;
const MYSQL = ["mysql", "starrocks"] as const;
const TSQL = ["tsql", "fabric"] as const;

const TRAITS = {
  /** A quoted name keeps its case, and differs from the same name in another case. */
  exactQuotes: ["postgres", "oracle", "snowflake"],
  /** An unquoted name is the same as that name in capitals and quotes. */
  foldsToUpper: ["oracle", "snowflake"],
  /** An output may be named by later outputs and by WHERE. */
  lateralAliases: ["duckdb", "snowflake", "redshift", "clickhouse", "teradata", ...SPARK],
  /** `a.b` may be the field `b` of the column `a`. */
  structs: ["duckdb", "bigquery", "hive", "redshift", "clickhouse", ...SPARK, ...TRINO],
  /** `* ILIKE 'price%'` picks columns by their names. */
  starFilters: ["duckdb", "snowflake"],
  /** A table's whole name is `database.table`. */
  withoutSchemas: ["hive", "clickhouse", "teradata", "sqlite", ...MYSQL],
  /** A CTE may read itself without the word RECURSIVE. */
  implicitRecursion: ["oracle", "snowflake", "sqlite", ...TSQL],
  /** `alias = expression`, `#temporary` tables, and statements with no semicolon between them. */
  transact: TSQL,
  backslashEscapes: ["bigquery", "snowflake", "hive", "clickhouse", ...SPARK, ...MYSQL],
  doubleQuotedStrings: ["bigquery", "hive", ...SPARK, ...MYSQL],
  hashComments: ["bigquery", ...MYSQL],
  nestedComments: ["postgres", "duckdb", ...SPARK, ...TSQL],
  bracketedNames: ["sqlite", ...TSQL],
  dollarStrings: ["ansi", "postgres", "duckdb", "redshift", "snowflake", "databricks"],
} satisfies Record<string, readonly Dialect[]>;

export function hasTrait(dialect: Dialect, trait: keyof typeof TRAITS): boolean {
  const dialects: readonly Dialect[] = TRAITS[trait];
  return dialects.includes(dialect);
}
