import { describe, expect, test } from "vitest";
import { columnOf, edgesOf, listed, query } from "./support.ts";

const JOINED = "FROM orders JOIN buyers USING (buyer)";

describe("classes", () => {
  test.each([
    ["amount", "direct_copy"],
    ["(orders.amount)", "direct_copy"],
    ["name", "lookup"],
    ["(SELECT z FROM heights h WHERE h.id = orders.id)", "lookup"],
    ["upper(trim(status))", "formatting"],
    ["strftime(day, '%Y')", "formatting"],
    ["lpad(name, 9, ' ')", "formatting"],
    ["status || '-' || id", "concatenation"],
    ["concat_ws(' ', upper(name), city)", "concatenation"],
    ["amount * 2", "calculation"],
    ["CAST(amount AS int) + 1", "calculation"],
    ["date_diff('day', day, current_date)", "calculation"],
    ["lag(amount) OVER (ORDER BY day)", "calculation"],
    ["sum(amount)", "aggregation"],
    ["round(sum(amount) / 100, 2)", "aggregation"],
    ["CASE WHEN max(amount) > 0 THEN 'y' END", "aggregation"],
    ["CAST(count(id) AS text)", "aggregation"],
    ["amount / count(*) OVER ()", "aggregation"],
    ["CASE WHEN amount > 0 THEN status END", "conditional"],
    ["coalesce(status, 'new')", "conditional"],
    ["amount::int", "type_conversion"],
    ["try_cast(trim(status) AS date)", "type_conversion"],
    ["now()", "generated"],
    ["'web'", "generated"],
  ])("%s is %s", async (expression, transformation) => {
    const { mappings, unresolved } = await query(`SELECT ${expression} AS v ${JOINED}`);
    expect(mappings).toMatchObject([{ to: "v", transformation }]);
    expect(unresolved).toEqual([]);
  });

  test("a class and its expression are carried through CTEs", async () => {
    const { mappings } = await query(`
      WITH a AS (SELECT amount * 2 AS twice FROM orders), b AS (SELECT sum(twice) AS total FROM a)
      SELECT total FROM b`);
    expect(mappings).toMatchObject([
      { transformation: "aggregation", expression: "SUM(amount * 2)" },
    ]);
  });

  test.each([
    ["CASE WHEN amount > 0 THEN status END", { amount: "conditional", status: "value" }],
    ["sum(amount) FILTER (status = 'paid')", { amount: "value", status: "conditional" }],
    ["sum(amount) OVER (PARTITION BY buyer)", { amount: "value", buyer: "window" }],
    ["md5(status) || id", { status: "masked", id: "value" }],
    ["md5(status) || status", { status: "value" }],
    ["count(status)", { status: "masked" }],
  ])("%s says how it uses each input", async (expression, uses) => {
    const [{ from }] = (await query(`SELECT ${expression} FROM orders`)).mappings;
    const found = from.map(({ column, role, masking }) => [
      column,
      role ?? (masking ? "masked" : "value"),
    ]);
    expect(Object.fromEntries(found)).toEqual(uses);
  });
});

test.each([
  [
    "WHERE amount > 0 AND status = 'a'",
    ["filter orders.amount: amount > 0", "filter orders.status: status = 'a'"],
  ],
  [
    "o JOIN buyers b ON b.buyer = o.buyer",
    ["join buyers.buyer: b.buyer = o.buyer", "join orders.buyer: b.buyer = o.buyer"],
  ],
  [
    "o, heights h WHERE h.z = o.amount",
    ["join heights.z: h.z = o.amount", "join orders.amount: h.z = o.amount"],
  ],
  ["NATURAL JOIN buyers", ["join buyers.buyer: USING (buyer)", "join orders.buyer: USING (buyer)"]],
  [
    "GROUP BY 1 HAVING sum(amount) > 9",
    ["filter orders.amount: SUM(amount) > 9", "group_by orders.day: day"],
  ],
  ["GROUP BY ALL", ["group_by orders.day: day"]],
  ["GROUP BY ROLLUP (d, status)", ["group_by orders.day: d", "group_by orders.status: status"]],
  ["QUALIFY rank() OVER (ORDER BY id) = 1", ["filter orders.id: RANK() OVER (ORDER BY id) = 1"]],
  ["ORDER BY amount LIMIT 3", ["sort orders.amount: amount"]],
  ["WHERE 1 IN (SELECT z FROM heights)", ["filter heights.z: 1 IN (SELECT z FROM heights)"]],
  ["EXCEPT SELECT z FROM heights", ["filter heights.z: EXCEPT"]],
])("%s gives indirect edges with their condition", async (rest, expected) => {
  const analysis = await query(`SELECT day AS d FROM orders ${rest}`);
  const found = analysis.influences.map(
    ({ kind, from, expression }) => `${kind} ${columnOf(from)}: ${expression}`,
  );
  expect(found.toSorted()).toEqual(expected);
  expect(edgesOf(analysis)).toEqual(["orders.day>d"]);
});

test.each([
  ["SELECT * FROM heights", "heights.id>id heights.z>z"],
  ["SELECT h.*, p.x FROM heights h, points p", "heights.id>id heights.z>z points.x>x"],
  ["SELECT * FROM (SELECT * FROM heights) q (k, v)", "heights.id>k heights.z>v"],
  [
    "SELECT * FROM pairs UNION SELECT * FROM heights",
    "pairs.a>a pairs.b>b heights.id>a heights.z>b",
  ],
  ["SELECT a FROM (SELECT * FROM unseen)", "unseen.a>a"],
  ["SELECT a FROM one JOIN other ON one.a = other.b", "one.a>a"],
  ["SELECT z, w FROM heights, unseen", "heights.z>z unseen.w>w"],
  [
    "WITH RECURSIVE r AS (SELECT x, y FROM points UNION SELECT y, z FROM r, heights) SELECT x FROM r",
    "points.x>x points.y>x heights.z>x",
  ],
  ["WITH unused AS (SELECT z FROM heights) SELECT x FROM points", "points.x>x"],
])("%s", async (sql, edges) => {
  const analysis = await query(sql, "postgres");
  expect(edgesOf(analysis)).toEqual(listed(edges));
  expect(analysis.unresolved).toEqual([]);
});

test.each([
  ["SELECT nope FROM orders", "There is no column nope"],
  ["SELECT a FROM one, other", "a may come from one or other"],
  ["SELECT id FROM points, heights", "id could come from points or heights"],
  ["SELECT q.x FROM points", "No table in the query is named q"],
  ["SELECT a FROM made_elsewhere()", "What the function made_elsewhere reads is not known"],
  ["SELECT a\nFROM t WHERE,", 'Line 2: It does not parse as postgres SQL, at ","'],
  ["SELECT a FROM {{ ref('t') }} {% if x %}", "This is a template"],
])("%j is marked unresolved, and nothing is guessed", async (sql, reason) => {
  const analysis = await query(sql, "postgres");
  expect(edgesOf(analysis)).toEqual([]);
  expect(analysis.unresolved).toMatchObject([{ reason: expect.stringContaining(reason) }]);
});

test("a parse error does not repeat a string", async () => {
  const { unresolved } = await query("SELECT (a 'x' 'Canary@9' FROM t", "postgres");
  expect(unresolved).toHaveLength(1);
  expect(JSON.stringify(unresolved)).not.toContain("Canary");
});

test("L8: no CTE or alias is a dataset", async () => {
  const analysis = await query(
    "WITH sale AS (SELECT net AS n FROM raw.sale), z AS (SELECT n FROM sale) SELECT q.n FROM z q",
  );
  expect(edgesOf(analysis)).toEqual(["raw.sale.net>n"]);
  expect(analysis.inputs.map(({ name }) => name)).toEqual(["raw.sale"]);
});

test("L9: a star over USING gives the key once, and is unresolved with no schema", async () => {
  const known = await query("SELECT * FROM points JOIN heights USING (id)");
  expect(known.columns).toEqual(["id", "x", "y", "z"]);

  const unknown = await query("SELECT * FROM a JOIN b USING (id)");
  expect(unknown.columns).toBeUndefined();
  expect(unknown.mappings.filter(({ to }) => to === "*")).toMatchObject([
    { from: [{ name: "a", column: "*" }], transformation: "unresolved" },
    { from: [{ name: "b", column: "*" }], transformation: "unresolved" },
  ]);
});

test("L10: a union's column comes from each branch, and a filter is indirect", async () => {
  const analysis = await query("SELECT x AS v FROM a WHERE ok UNION ALL SELECT y FROM b");
  expect(edgesOf(analysis)).toEqual(["a.x>v", "b.y>v"]);
  expect(analysis.influences).toMatchObject([
    { kind: "filter", from: { name: "a", column: "ok" } },
  ]);
});
