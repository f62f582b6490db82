import { DuckDBInstance } from "@duckdb/node-api";
import { afterAll, expect, test } from "vitest";
import { edgesOf, listed, query, SCHEMAS } from "./support.ts";

const instance = await DuckDBInstance.create(":memory:", { autoinstall_known_extensions: "false" });
const duck = await instance.connect();
for (const [table, columns] of Object.entries(SCHEMAS))
  await duck.run(`create table ${table} (${columns.map((name) => `${name} int`).join(", ")})`);
afterAll(() => instance.closeSync());

test.each([
  ["FROM heights", "heights.id>id heights.z>z"],
  ["FROM points SELECT x, WHERE y > 1", "points.x>x"],
  [
    "SELECT * EXCLUDE (id) REPLACE (x + y AS x) RENAME (y AS w) FROM points",
    "points.x>x points.y>x points.y>w",
  ],
  ["SELECT * REPLACE z + id AS z FROM heights", "heights.id>id heights.id>z heights.z>z"],
  ["SELECT * ILIKE 'X%' FROM points", "points.x>x"],
  ["SELECT max(COLUMNS('x|y')) FROM points", "points.x>x points.y>y"],
  [
    String.raw`SELECT min(COLUMNS(* EXCLUDE id)) AS "least_\0" FROM points`,
    "points.x>least_x points.y>least_y",
  ],
  ["SELECT greatest(*COLUMNS(['x', 'y'])) AS most FROM points", "points.x>most points.y>most"],
  ["SELECT Half: x // 2, more: Half + y FROM points", "points.x>Half points.x>more points.y>more"],
  ["SELECT x.abs().round() AS v FROM points", "points.x>v"],
  ["SELECT [n + y FOR n IN [x]] AS v FROM points", "points.x>v points.y>v"],
  ["SELECT list_transform([x], lambda id: id + 1) AS v FROM points", "points.x>v"],
  ["SELECT s.k FROM (SELECT {'k': x} AS s FROM points)", "points.x>k"],
  [
    "SELECT x FROM points UNION ALL BY NAME SELECT z, id AS x FROM heights",
    "points.x>x heights.id>x heights.z>z",
  ],
  [
    "SELECT * FROM heights a JOIN heights b ON a.z = b.id",
    "heights.id>id heights.z>z heights.id>id_1 heights.z>z_1",
  ],
  ["SELECT * FROM heights ANTI JOIN points USING (id)", "heights.id>id heights.z>z"],
  ["SELECT x, z FROM points p ASOF JOIN heights h ON p.id >= h.id", "points.x>x heights.z>z"],
  ["SELECT e FROM points, unnest([x]) t (e)", "points.x>e"],
  ["SELECT x FROM points TABLESAMPLE 10 PERCENT GROUP BY x,", "points.x>x"],
  ["PIVOT points ON x IN (1) USING sum(y) GROUP BY id", "points.id>id points.x>1 points.y>1"],
  ["UNPIVOT points ON x, y INTO NAME axis VALUE v", "points.id>id points.x>v points.y>v"],
])("%s has DuckDB's own columns", async (sql, edges) => {
  const analysis = await query(sql);
  expect(analysis.columns).toEqual((await duck.runAndReadAll(`from (${sql})`)).columnNames());
  expect(edgesOf(analysis)).toEqual(listed(edges));
  expect(analysis.unresolved).toEqual([]);
});

test("// stays a division of whole numbers", async () => {
  const { mappings } = await query("SELECT x // 2 ** y AS a, '//' AS b FROM points");
  expect(mappings.map(({ expression }) => expression)).toEqual(["x // POWER(2, y)", "'//'"]);
});

test("each of DuckDB's aggregates is classed as one", async () => {
  const aggregates = await duck.runAndReadAll(`
    select function_name, greatest(min(len(parameters)), 1)::int from duckdb_functions()
    where function_type = 'aggregate' and function_name <> 'count_star' group by all`);
  const calls = aggregates
    .getRows()
    .map(
      ([name, count]) => `${String(name)}(${SCHEMAS.orders.slice(0, Number(count)).join(", ")})`,
    );
  const { mappings } = await query(`SELECT ${calls.join(", ")} FROM orders`);
  expect(mappings.length).toBeGreaterThan(50);
  expect(mappings.filter(({ transformation }) => transformation !== "aggregation")).toEqual([]);
});
