import { describe, expect, test } from "vitest";
import { listed, script, scriptEdges } from "./support.ts";

/** The edges of a script, followed by all that was left unresolved. */
function findings(analysis) {
  const unresolved = analysis.targets.flatMap(({ derivation }) => derivation.unresolved);
  return [...scriptEdges(analysis), ...analysis.problems, ...unresolved];
}

// prettier-ignore
test.each([
  ["ansi", "INSERT INTO t (p, q) SELECT a, b FROM s UNION SELECT c, d FROM r", "s.a>t.p s.b>t.q r.c>t.p r.d>t.q"],
  ["ansi", "INSERT INTO pairs SELECT y, x FROM points", "points.y>pairs.a points.x>pairs.b"],
  ["ansi", "INSERT INTO t ((SELECT a::text::int, (SELECT b FROM r) FROM s))", "s.a>t.a r.b>t.b"],
  ["ansi", "CREATE OR REPLACE VIEW v (p) AS WITH w AS (SELECT a FROM s) SELECT a FROM w", "s.a>v.p"],
  ["ansi", "CREATE TABLE m AS SELECT a FROM s; INSERT INTO t SELECT * FROM m", "s.a>m.a m.a>t.a"],
  ["ansi", "INSERT INTO m SELECT a FROM s; INSERT INTO t SELECT a FROM m, r", "s.a>m.a m.a>t.a"],
  ["ansi", "UPDATE t SET a = q.b FROM (SELECT id, c AS b FROM s) q WHERE q.id = t.id", "s.c>t.a"],
  ["ansi", "WITH w AS (SELECT k, v FROM s) MERGE INTO t USING w ON t.k = w.k WHEN MATCHED THEN UPDATE SET v = t.v + w.v WHEN NOT MATCHED THEN INSERT (k) VALUES (k)", "s.v>t.v t.v>t.v s.k>t.k"],
  ["ansi", "MERGE INTO d.t USING ((SELECT k, v FROM s)) q ON d.t.k = q.k WHEN MATCHED THEN UPDATE SET d.t.v = q.v", "s.v>d.t.v"],
  ["spark", "CREATE TABLE t USING parquet AS SELECT datediff(day, b) p, datediff(DAY, c, d) q FROM s", "s.day>t.p s.b>t.p s.c>t.q s.d>t.q"],
  ["tsql", "INSERT INTO t WITH (TABLOCK) (p, q) SELECT doc.value('a', 'int'), dbo.f(b) FROM db..s", "db.s.doc>t.p db.s.b>t.q"],
  ["snowflake", "CREATE TABLE t AS SELECT $2 AS p FROM heights", "heights.z>t.p"],
  ["postgres", "UPDATE ONLY t SET (a, b) = (SELECT c, d FROM s WHERE s.id = t.id)", "s.c>t.a s.d>t.b"],
  ["postgres", "UPDATE t SET a = s.p IS DISTINCT FROM s.q, (b, c) = (s.p, 1) FROM s", "s.p>t.a s.q>t.a s.p>t.b"],
  ["postgres", "INSERT INTO t (k) SELECT a FROM s ON CONFLICT (k) DO UPDATE SET b = excluded.k", "s.a>t.k s.a>t.b"],
  ["postgres", "WITH gone AS (DELETE FROM s RETURNING a) INSERT INTO t SELECT a FROM gone", "s.a>t.a"],
  ["postgres", 'CREATE MATERIALIZED VIEW "V" AS SELECT r.k AS "K" FROM s, jsonb_to_record(s.j) r(k integer) WITH NO DATA', "s.j>V.K"],
  ["postgres", "INSERT INTO pairs TABLE heights", "heights.id>pairs.a heights.z>pairs.b"],
  ["duckdb", "INSERT INTO pairs BY NAME SELECT x AS b, y AS a FROM points", "points.x>pairs.b points.y>pairs.a"],
  ["duckdb", "MERGE INTO pairs USING heights ON a = id WHEN MATCHED THEN UPDATE", "heights.id>pairs.a heights.z>pairs.b"],
  ["duckdb", "MERGE INTO t USING heights h ON t.id = h.id WHEN NOT MATCHED THEN INSERT BY NAME", "heights.id>t.id heights.z>t.z"],
  ["mysql", "UPDATE t a JOIN `d`.`s` b ON a.id = b.id SET a.p = b.q # the rest", "d.s.q>t.p"],
  ["mysql", "INSERT t (k) SELECT a FROM s ON DUPLICATE KEY UPDATE b = VALUES(k)", "s.a>t.k s.a>t.b"],
  ["tsql", "SELECT p = convert(varchar(9), a), datepart(yy, b) AS [q] INTO dbo.t FROM s WITH (NOLOCK)", "s.a>dbo.t.p s.b>dbo.t.q"],
  ["tsql", "UPDATE TOP (9) x SET x.c += s.c FROM dbo.t x JOIN s ON s.id = x.id", "dbo.t.c>dbo.t.c s.c>dbo.t.c"],
  ["tsql", "INSERT t (a) SELECT c FROM r\nWITH w (k) AS (SELECT b FROM s) INSERT t (b) SELECT k FROM w", "r.c>t.a s.b>t.b"],
  ["oracle", "INSERT INTO t x (x.p) SELECT decode(a.a, 1, b.b) FROM s a, r b WHERE a.id = b.id(+)", "s.a>t.p r.b>t.p"],
  ["oracle", "MERGE INTO t USING s ON (t.k = s.k) WHEN MATCHED THEN UPDATE SET t.v = s.v DELETE WHERE s.gone = 1", "s.v>t.v"],
  ["snowflake", "INSERT ALL INTO t (p) VALUES (a) INTO u (q) VALUES (b) SELECT a, b FROM s", "s.a>t.p s.b>u.q"],
  ["snowflake", "CREATE TRANSIENT TABLE t AS SELECT a:b::string p, f.value q FROM s, LATERAL FLATTEN(input => s.g) f", "s.a>t.p s.g>t.q"],
  ["bigquery", "INSERT my-p.d.t SELECT DATE_TRUNC(day, WEEK(MONDAY)) w, e FROM `my-p.d.s`, UNNEST(list) e", "my-p.d.s.day>my-p.d.t.w my-p.d.s.list>my-p.d.t.e"],
  ["spark", "MERGE INTO t USING heights h ON t.id = h.id WHEN MATCHED THEN UPDATE SET *", "heights.id>t.id heights.z>t.z"],
  ["hive", "FROM s INSERT OVERWRITE TABLE t SELECT a WHERE b > 0 INSERT INTO TABLE u SELECT b", "s.a>t.a s.b>u.b"],
  ["hive", "INSERT OVERWRITE TABLE t PARTITION (p = '1') SELECT e FROM s LATERAL VIEW explode(b) x AS e", "s.b>t.e"],
  ["teradata", "REPLACE VIEW v AS LOCKING ROW FOR ACCESS SEL a (DATE, FORMAT 'yy'), b (NAMED c) FROM s", "s.a>v.a s.b>v.c"],
  ["clickhouse", "CREATE MATERIALIZED VIEW m TO t AS SELECT a FROM s FINAL", "s.a>t.a"],
])("%s: %s", async (dialect, sql, edges) => {
  expect(findings(await script(sql, dialect))).toEqual(listed(edges));
});

const COPY = "INSERT INTO t (b) SELECT a FROM s";

// prettier-ignore
test.each([
  ["ansi", `CREATE PROCEDURE p() BEGIN ${COPY} END`],
  ["postgres", `CREATE PROCEDURE p(n int) LANGUAGE plpgsql AS $$ BEGIN IF n > 0 THEN ${COPY}; END IF; EXCEPTION WHEN others THEN RAISE; END $$`],
  ["postgres", "DO $$ DECLARE m int; BEGIN SELECT max(a) INTO m FROM s; INSERT INTO t (b) VALUES (m); END $$"],
  ["mysql", `DELIMITER $$\nCREATE PROCEDURE p() BEGIN l: LOOP ${COPY}; LEAVE l; END LOOP l; END$$\nDELIMITER ;`],
  ["mysql", "CREATE TRIGGER g AFTER INSERT ON s FOR EACH ROW INSERT INTO t (b) VALUES (NEW.a)"],
  ["tsql", `CREATE OR ALTER PROC p @n int = 0 AS SET NOCOUNT ON BEGIN TRY IF @n > 0 ${COPY} END TRY BEGIN CATCH THROW END CATCH\nGO`],
  ["tsql", "DECLARE @m int SELECT @m = max(a) FROM s INSERT INTO t (b) VALUES (@m)"],
  ["oracle", "CREATE PROCEDURE p IS n NUMBER; BEGIN FOR r IN (SELECT a FROM s) LOOP INSERT INTO t (b) VALUES (r.a); END LOOP; END p;\n/"],
  ["snowflake", `CREATE PROCEDURE p() RETURNS text LANGUAGE SQL AS $$ BEGIN ${COPY}; RETURN 'ok'; END $$`],
  ["bigquery", `CREATE PROCEDURE d.p(n INT64) BEGIN WHILE n > 0 DO ${COPY}; SET n = n - 1; END WHILE; END`],
])("a procedure's body in %s: %s", async (dialect, sql) => {
  expect(findings(await script(sql, dialect))).toEqual(["s.a>t.b"]);
});

describe("L7: a table that is gone at the end is no dataset", () => {
  const FILL = "SELECT x, y FROM points";
  // prettier-ignore
  test.each([
    ["postgres", `CREATE TEMP TABLE tmp AS ${FILL}; INSERT INTO pairs SELECT * FROM tmp`],
    ["postgres", `CREATE TABLE tmp (a, b) AS ${FILL}; DROP TABLE pairs; ALTER TABLE tmp RENAME TO pairs`],
    ["postgres", `CREATE TABLE tmp AS ${FILL}; INSERT INTO pairs SELECT * FROM tmp; DROP TABLE tmp`],
    ["mysql", `CREATE TABLE tmp LIKE pairs; INSERT INTO tmp ${FILL}; RENAME TABLE pairs TO old, tmp TO pairs; DROP TABLE old`],
    ["snowflake", `CREATE TABLE tmp (a, b) AS ${FILL}; ALTER TABLE pairs SWAP WITH tmp`],
    ["tsql", "SELECT x, y INTO #tmp FROM points DECLARE @v TABLE (p int, q int) INSERT @v SELECT * FROM #tmp INSERT pairs SELECT * FROM @v"],
  ])("%s: %s", async (dialect, sql) => {
    const analysis = await script(sql, dialect);
    expect(findings(analysis)).toEqual(["points.x>pairs.a", "points.y>pairs.b"]);
    expect(analysis.targets).toMatchObject([{ dataset: { name: "pairs" }, inputs: [{ name: "points" }] }]);
  });

  test("one name serves two temporary tables in turn, and each target keeps its own statements", async () => {
    const sql = ["one", "other"].map(
      (name) => `CREATE TEMP TABLE tmp AS SELECT a FROM ${name} WHERE ok;
        INSERT INTO to_${name} SELECT a FROM tmp; DROP TABLE tmp;`,
    );
    const analysis = await script(sql.join("\n"));
    const { targets } = analysis;
    expect(findings(analysis)).toEqual(["one.a>to_one.a", "other.a>to_other.a"]);
    expect(targets[1].statements.map(({ line }) => line)).toEqual([3, 4]);
    expect(targets[1].derivation.influences).toMatchObject([
      { from: { name: "other", column: "ok" } },
    ]);
  });
});

test("a bad statement is reported with its line, marks its target, and loses no other", async () => {
  const analysis = await script(
    `CREATE VIEW v AS
       SELECT a,, b FROM s;
     CREAT VIEW w;
     INSERT INTO t (a) SELECT b, c FROM s;
     EXECUTE 'INSERT INTO ' || name;
     CREATE VIEW good AS SELECT a FROM s`,
    "postgres",
  );
  expect(analysis.problems).toMatchObject([
    { line: 2, message: expect.stringContaining('at ","') },
    { line: 3, message: expect.stringContaining("starts with CREAT") },
    { line: 4, message: "The query gives 2 columns, and the target takes 1" },
    { line: 5, message: expect.stringContaining("built at run time") },
  ]);
  expect(scriptEdges(analysis)).toEqual(["s.a>good.a"]);
  const marked = analysis.targets.filter(({ derivation }) => derivation.unresolved.length > 0);
  expect(marked.map(({ dataset }) => dataset.name)).toEqual(["v", "t"]);
});

test("rows of data are generated, and are not kept", async () => {
  const analysis = await script("INSERT INTO pairs VALUES (1, 'Heron');\n".repeat(500));
  expect(analysis.targets).toMatchObject([
    {
      statements: [{ sql: "INSERT INTO pairs VALUES …" }],
      derivation: { mappings: ["a", "b"].map((to) => ({ to, transformation: "generated" })) },
    },
  ]);
  expect(JSON.stringify(analysis)).not.toContain("Heron");
});

describe("limits", () => {
  const view = (body) => `CREATE VIEW v AS ${body}`;
  const many = (count, each, separator) =>
    Array.from({ length: count }, (_, at) => each(at)).join(separator);

  test.each([
    ["16 MiB", " ".repeat(2 ** 24 + 1)],
    ["1 MiB", view(`SELECT '${"''".repeat(2 ** 22)}'`)],
    ["32 levels", view(`SELECT ${"(".repeat(999)}a${")".repeat(999)} FROM s`)],
    ["512 operators", view(many(600, () => "SELECT a FROM s", " UNION "))],
    ["512 operators", view(`SELECT a${" + a".repeat(20_000)} FROM s`)],
    [
      "10000 columns",
      view(
        `WITH c0 AS (SELECT a FROM s), ${many(20, (at) => `c${at + 1} AS (SELECT *, * FROM c${at})`, ", ")} SELECT 1 FROM c20`,
      ),
    ],
    ["never closed", view("SELECT 'a FROM s")],
  ])("a statement past %s is refused", async (limit, sql) => {
    expect((await script(sql)).problems).toMatchObject([
      { line: 1, message: expect.stringContaining(limit) },
    ]);
  });

  test("CTEs that each read the last one twice do not double the work", async () => {
    const ctes = many(
      200,
      (at) => `c${at + 1} AS (SELECT l.a + r.a AS a FROM c${at} l, c${at} r)`,
      ", ",
    );
    const analysis = await script(view(`WITH c0 AS (SELECT a FROM s), ${ctes} SELECT a FROM c200`));
    expect(findings(analysis)).toEqual(["s.a>v.a"]);
  });
});
