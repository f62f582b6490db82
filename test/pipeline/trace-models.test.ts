import { describe, expect, test } from "vitest";
import { shop } from "../support/shop.ts";
import { append, file, loading, SINKS } from "../support/sinks.ts";
import { recordsOf, trace, warningsOf } from "../support/tracing.ts";

const [DUCKDB] = SINKS;
const JOINED = "raw.orders o join raw.customers c on c.id = o.customer_id";

/** A query, which of its rows, and that row's records: `c2` is line 2 of customers.csv. */
const CASES = {
  filter: ["select id, total from raw.orders where total > 5", "id = 11", "o3"],
  star: ["select * from raw.orders", "id = 12", "o4"],
  join: [`select o.id, c.name from ${JOINED}`, "id = 12", "c3 o4"],
  outer_join: [
    "select c.name, o.total from raw.customers as c left join raw.orders as o on c.id = o.customer_id",
    "name = 'Edsger'",
    "c4",
  ],
  self_join: [
    "select a.id, b.id as next from raw.orders a, raw.orders b where b.id = a.id + 1",
    "id = 10",
    "o2 o3",
  ],
  nested_join: [
    `select o.id from (${JOINED}) where c.city is not distinct from null`,
    "id = 13",
    "c3 o5",
  ],
  grouped: [
    `select c.city, sum(o.total) as total from ${JOINED} where o.state = 'paid' group by 1 having count(*) > 0`,
    "city is null",
    "c3 o4",
  ],
  whole_table: [
    "select count(*) as n, avg(cast(total as double precision) / 3) as mean from raw.orders where total < 9",
    "true",
    "o2 o3",
  ],
  rolled_up: [
    "select state, count(*) as n from raw.orders group by rollup (state)",
    "state is null",
    "o2 o3 o4 o5",
  ],
  union_all: [
    "select id, 'c' as kind from raw.customers union all select customer_id, 'o' from raw.orders where total = 9",
    "id = 2 and kind = 'o'",
    "o4",
  ],
  union: [
    "select id from raw.customers union select customer_id from raw.orders order by 1 limit 2",
    "id = 1",
    "c2 o2 o3",
  ],
  mixed_unions: [
    "(select id from raw.customers where id = 1 union select customer_id from raw.orders where id = 10) union all (select id from raw.orders order by id desc limit 1)",
    "id = 1",
    "c2 o2",
  ],
  except: ["select id from raw.customers except select customer_id from raw.orders", "true", "c4"],
  intersect: [
    "select id from raw.customers intersect select customer_id from raw.orders",
    "id = 2",
    "c3 o4 o5",
  ],
  distinct: ["select distinct city from raw.customers", "city = 'London'", "c2 c4"],
  distinct_on: [
    "select distinct on (customer_id) customer_id, total from raw.orders order by customer_id, total desc",
    "customer_id = 1",
    "o3",
  ],
  top: ["select total from raw.orders order by total desc limit 1", "true", "o5"],
  ctes: [
    `with orders as (select * from raw.orders where state = 'paid'),
      sums (who, amount) as (select customer_id, sum(total) from orders group by customer_id)
     select c.*, amount from raw.customers c join sums on who = c.id where c.id in (select customer_id from orders)`,
    "id = 2",
    "c3 o4",
  ],
  cte_twice: [
    "with o as (select id from raw.orders) select a.*, b.id as next from o a join o b on b.id = a.id + 2",
    "id = 11",
    "o3 o5",
  ],
  cte_on_union: [
    "with o as (select id from raw.orders) select * from o union all select id from raw.customers",
    "id = 13",
    "o5",
  ],
  star_and_group: [
    "select s.*, count(*) as n from (select state from raw.orders) s group by s.state",
    "state = 'paid'",
    "o2 o3 o4",
  ],
  first_of_each: [
    "select * from (select id, row_number() over (partition by customer_id order by id desc) as n from raw.orders) ranked where n = 1",
    "id = 11",
    "o3",
  ],
  scalar: [
    "select name, (select max(total) from raw.orders o where o.customer_id = c.id) as top from raw.customers c",
    "name = 'Ada'",
    "c2 o2 o3",
  ],
  scalar_count: [
    "select name, (select count(*) from raw.orders o where o.customer_id = c.id) as n from raw.customers c",
    "name = 'Ada'",
    "c2 o2 o3",
  ],
  list: [
    "select name, array(select state from raw.orders o where o.customer_id = c.id order by 1) as states from raw.customers c",
    "name = 'Grace'",
    "c3 o4 o5",
  ],
  lateral: [
    "select c.name, l.total from raw.customers c cross join lateral (select total from raw.orders o where o.customer_id = c.id order by total limit 1) l",
    "name = 'Grace'",
    "c3 o4",
  ],
  exists: [
    "select name from raw.customers c where not exists (select 1 from raw.orders o where o.customer_id = c.id)",
    "true",
    "c4",
  ],
  constants: [
    "select o.id, v.label from raw.orders o join (values ('void', 'from, join')) v(state, label) using (state)",
    "true",
    "o5",
  ],
};

const DUCKDB_CASES = {
  from_first: ["from raw.orders select id, where state = 'void'", "true", "o5"],
  all: [
    `select c.* exclude (city), sum(total) as total, from ${JOINED} group by all order by all limit 1`,
    "true",
    "c2 o2 o3",
  ],
  qualify: [
    "select * from raw.orders qualify row_number() over (order by total) = 1",
    "true",
    "o2",
  ],
  by_name: [
    "select id, name from raw.customers union all by name select total, id from raw.orders",
    "total = 7",
    "o3",
  ],
  anti: [
    "select name from raw.customers c anti join raw.orders o on c.id in [o.customer_id, total]",
    "true",
    "c4",
  ],
  unnested: [
    "select id, n from (from raw.customers), unnest([1, 2]) t(n)",
    "id = 2 and n = 2",
    "c3",
  ],
};

const short = (traced) =>
  recordsOf(traced)
    .join(" ")
    .replaceAll(/(\w)\w*\.csv:/g, "$1");

async function traceCases(p, cases) {
  await p.run(Object.entries(cases).map(([name, [sql]]) => ({ name: `m.of_${name}`, sql })));
  const found = {};
  for (const [name, [, where]] of Object.entries(cases)) {
    const rows = await trace(p, "shop.json", `m.of_${name}`, where);
    found[name] = [...rows.map(short), ...rows.flatMap(warningsOf)];
  }
  return found;
}

const expected = (cases) =>
  Object.fromEntries(Object.entries(cases).map(([name, [, , records]]) => [name, [records]]));

const PAID = { name: "stg.paid", sql: "select * from raw.orders where state = 'paid'" };
const REVENUE = {
  name: "mart.revenue",
  sql: `select upper(c.name) as name, sum(p.total) as revenue, count(*) as orders
        from stg.paid p join raw.customers c on c.id = p.customer_id group by c.name`,
};

describe.each(SINKS)("the trace of a model on $name", (sink) => {
  test("goes through every kind of query to the source records", async () => {
    expect(await traceCases(shop(sink, { lineage: { preset: "debug" } }), CASES)).toEqual(
      expected(CASES),
    );
  });

  test("goes through other models, and gives each row's load", async () => {
    const p = shop(sink);
    const loads = await p.run([PAID, REVENUE]);
    const [row, ...more] = await trace(p, "shop.json", "revenue", "name = 'ADA'");
    expect(more).toEqual([]);
    expect(row.load).toEqual(loads[3]);
    expect(row.inputs.map((input) => [input.table, input.row.id, input.load.load_id])).toEqual(
      expect.arrayContaining([
        ["stg.paid", 10, loads[2].load_id],
        ["stg.paid", 11, loads[2].load_id],
        ["raw.customers", 1, loads[0].load_id],
      ]),
    );
    expect([short(row), warningsOf(row)]).toEqual(["c2 o2 o3", []]);
  });
});

describe("the trace of a model", () => {
  test("goes through DuckDB's own syntax", async () => {
    expect(await traceCases(shop(DUCKDB, { lineage: { preset: "debug" } }), DUCKDB_CASES)).toEqual(
      expected(DUCKDB_CASES),
    );
  });

  test("needs no technical column", async () => {
    const p = shop(DUCKDB, { lineage: false });
    await p.run([PAID, REVENUE]);
    expect((await trace(p, "shop.json", "revenue", "name = 'GRACE'")).map(short)).toEqual([
      "c3 o4",
    ]);
  });

  test("with a column, follows only what feeds that cell", async () => {
    const p = shop(DUCKDB);
    await p.run([PAID, REVENUE]);
    const cell = async (column) =>
      (await trace(p, "shop.json", "revenue", "name = 'ADA'", { column }))[0];
    const revenue = await cell("revenue");
    expect(revenue.cells).toMatchObject([
      {
        column: "revenue",
        value: "12",
        transformation: "aggregation",
        expression: expect.stringMatching(/sum\(p\.total\)/i),
      },
    ]);
    expect(
      revenue.inputs.map(({ inputs }) => inputs[0].cells[0]).toSorted((a, b) => a.value - b.value),
    ).toMatchObject([
      {
        column: "total",
        value: 5,
        transformation: "direct_copy",
        from: [{ name: p.path("orders.csv"), column: "total" }],
      },
      { column: "total", value: 7 },
    ]);
    expect([short(revenue), short(await cell("name")), short(await cell("orders"))]).toEqual([
      "o2 o3",
      "c2",
      "c2 o2 o3",
    ]);
  });

  test("warns of a window's other rows, and of a table that is read twice", async () => {
    const p = shop(DUCKDB);
    await p.run([
      { name: "running", sql: "select id, sum(total) over (order by id) as total from raw.orders" },
      { name: "pairs", sql: CASES.cte_twice[0] },
    ]);
    const stderr = async (...args) =>
      (await p.cli(["trace", "shop.json", ...args, "--where", "id = 11"])).stderr;
    expect(await stderr("running")).toContain("other rows of the window are not listed");
    expect(await stderr("pairs", "--column", "next")).toContain("reads raw.orders more than once");
  });

  test("tells apart input rows that repeat a key in one load", async () => {
    const p = loading(DUCKDB, { "a.csv": "id,v\n1,a\n1,b\n" });
    const models = [{ name: "m", sql: "select v from t" }];
    p.write("m.json", p.manifest(file("a.csv"), append("id"), { models }));
    await p.cli(["run", "m.json"]);
    const { json } = await p.json(["trace", "m.json", "m", "--where", "true"]);
    expect(json.map((row) => `${row.row.v} ${short(row)}`).toSorted()).toEqual(["a a2", "b a3"]);
  });

  test("warns if an input was loaded since, or the SQL has changed", async () => {
    const p = shop(DUCKDB);
    const model = {
      name: "m",
      sql: "select customer_id, sum(total) as total from raw.orders group by 1",
    };
    await p.run([model]);
    p.write("orders.csv", "id,customer_id,total,state\n10,1,6,paid\n");
    await p.run([{ ...model, sql: `${model.sql} order by 1` }], { select: ["orders"] });
    const [changed, gone] = [1, 2].map(
      (id) => async () => (await trace(p, "shop.json", "m", `customer_id = ${id}`))[0],
    );
    expect([short(await changed()), (await changed()).warnings]).toEqual([
      "o2",
      [
        expect.stringContaining("raw.orders has been loaded since"),
        expect.stringContaining("SQL has changed"),
        "The query now gives this row another total.",
      ],
    ]);
    expect(await gone()).toMatchObject({
      inputs: [],
      warnings: expect.arrayContaining([expect.stringContaining("no longer gives this row")]),
    });
  });

  test("finds a row whose values are masked, cast, or differ on each run", async () => {
    const p = shop(DUCKDB);
    const columns = { name: { mask: "redact" }, id: { type: "text" } };
    await p.run([
      { name: "m", sql: "select id, name, random() as luck from raw.customers", columns },
    ]);
    expect((await trace(p, "shop.json", "m", "id = '3'")).map(short)).toEqual(["c4"]);
  });

  test("says that equal rows share their inputs, and when a list is cut", async () => {
    const p = shop(DUCKDB);
    await p.run([
      { name: "cities", sql: "select city from raw.customers" },
      { name: "total", sql: "select sum(total) as total from raw.orders" },
    ]);
    const [city] = await trace(p, "shop.json", "cities", "city = 'London'");
    expect([short(city), city.warnings]).toEqual([
      "c2 c4",
      [expect.stringContaining("more than once")],
    ]);
    const listed = async (limit) => {
      const [{ inputs, warnings }] = await trace(p, "shop.json", "total", "true", { limit });
      return [inputs.length, warnings];
    };
    expect(await listed(3)).toEqual([3, [expect.stringContaining("more input rows")]]);
    expect(await listed(4)).toEqual([4, []]);
  });

  test.each([
    [
      "recursive",
      "with recursive r(n) as (select min(id) from raw.customers union all select n + 1 from r where n < 2) select n from r",
    ],
    [
      "pivots",
      "select * from (select state, total from raw.orders) pivot (sum(total) for state in ('paid' as n))",
    ],
    [
      "EXCEPT ALL",
      "select customer_id as n from raw.orders except all select id from raw.customers",
    ],
  ])("gives the column lineage where the query is or has: %s", async (reason, sql) => {
    const p = shop(DUCKDB);
    await p.run([{ name: "m", sql }]);
    const [row] = await trace(p, "shop.json", "m", "true");
    expect(row.warnings).toEqual([expect.stringMatching(`cannot be traced by row.*${reason}`)]);
    expect(row.inputs).toEqual([]);
    expect(row.column_lineage[0].from[0].name).toContain("raw.");
  });

  test("goes on into another pipeline that is named with --also", async () => {
    const p = shop(DUCKDB);
    await p.run([PAID]);
    p.write("marts.json", { sink: p.keys, models: [REVENUE] });
    await p.cli(["run", "marts.json"]);
    const args = ["trace", "marts.json", "revenue", "--where", "name = 'GRACE'"];
    expect((await p.cli(args)).stderr).toMatch(/stg\.paid: .*--also/);
    const { json, stderr } = await p.json([...args, "--also", "shop.json"]);
    expect([json.map(short), stderr]).toEqual([["c3 o4"], ""]);
  });
});
