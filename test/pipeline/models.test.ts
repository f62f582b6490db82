import { describe, expect, test } from "vitest";
import { openLineageFaults, skipWithoutSpec } from "../support/openlineage.ts";
import { shop } from "../support/shop.ts";
import { file, jsonLines, loading, nested, SINKS } from "../support/sinks.ts";

const [DUCKDB, , POSTGRES] = SINKS;
const PAID = { name: "stg.paid", sql: "select * from raw.orders where state = 'paid';" };
const REVENUE = {
  name: "mart.revenue",
  sql: `select c.id, upper(c.name) as name, sum(p.total) as revenue
        from stg.paid p join raw.customers c on c.id = p.customer_id group by c.id, c.name`,
};

describe.each(SINKS)("models on $name", (sink) => {
  test("run after the loads, each after what it reads, with a ledger row and stamps", async () => {
    const p = shop(sink);
    const loads = await p.run([REVENUE, PAID]);
    expect(loads.map((load) => [load.target_table, load.loaded_rows])).toEqual([
      ["customers", 3],
      ["orders", 4],
      ["paid", 3],
      ["revenue", 2],
    ]);
    expect(await p.rows("id, name, revenue, __rowprint__load_id", "mart.revenue")).toEqual([
      ["1", "ADA", "12", loads[3].load_id],
      ["2", "GRACE", "9", loads[3].load_id],
    ]);
    expect(await p.ledger()).toHaveLength(4);
    expect(p.warnings).toEqual([]);
  });

  test("a star leaves out the inputs' technical columns, wherever it stands", async () => {
    const p = shop(sink);
    const loads = await p.run([
      PAID,
      {
        name: "mart.both",
        sql: `with c as (select id as customer_id, name from raw.customers)
              select * from raw.orders join c using (customer_id)
              union select * from stg.paid join c using (customer_id)`,
      },
      {
        name: "mart.stamp",
        sql: "select raw.orders.*, __rowprint__load_id as source_load from raw.orders",
      },
    ]);
    const own = async (table) =>
      Object.keys(await p.types(table)).filter((name) => !name.startsWith("__"));
    expect(await own("stg.paid")).toEqual(["id", "customer_id", "total", "state"]);
    expect(await p.rows("distinct __rowprint__load_id", "stg.paid")).toEqual([[loads[2].load_id]]);
    expect(await p.rows("id", "mart.both")).toEqual([["10"], ["11"], ["12"], ["13"]]);
    expect(await p.rows("distinct source_load", "mart.stamp")).toEqual([[loads[1].load_id]]);
  });

  test("a technical column that a filter names tells no rows apart under a star", async () => {
    const p = shop(sink);
    const id = "__rowprint__row_id";
    await p.run([
      { name: "cities", sql: "select city from raw.customers" },
      { name: "once", sql: `select distinct * from cities where ${id} is not null` },
      {
        name: "more",
        sql: `with c as (select * from cities)
              select c.* from c where ${id} is not null union select 'Paris'`,
      },
    ]);
    expect(await p.rows("city", "once")).toEqual([["London"], [null]]);
    expect(await p.rows("city", "more")).toEqual([["London"], ["Paris"], [null]]);
  });

  test("take the strategies of any table", async () => {
    const p = shop(sink);
    const sql = "select id, total from raw.orders";
    const models = ["incremental_merge", "snapshot_diff", "scd2"].map((mode) => ({
      name: `mart.${mode}`,
      sql,
      strategy: { mode, unique_key: "id" },
    }));
    const appended = {
      name: "mart.appended",
      sql,
      strategy: { mode: "incremental_append", unique_key: "id" },
      options: { incremental_column: "id" },
    };
    await p.run([...models, appended]);
    p.write("orders.csv", "id,customer_id,total,state\n10,1,6,paid\n11,1,7,paid\n14,1,1,paid\n");
    await p.run([...models, appended]);
    const totals = async (table) => (await p.rows("id || ':' || total", `mart.${table}`)).join(" ");
    expect(await totals("incremental_merge")).toBe("10:6 11:7 12:9 13:100 14:1");
    expect(await totals("snapshot_diff")).toBe("10:6 11:7 14:1");
    expect(await totals("scd2")).toBe("10:5 10:6 11:7 12:9 13:100 14:1");
    expect(await totals("appended")).toBe("10:5 11:7 12:9 13:100 14:1");
  });

  test.each([
    ["an unknown column", "select totl from raw.orders", /mart\.bad.*totl/s],
    ["an unknown column of a model", "select nope from stg.paid", /mart\.bad.*nope/s],
    ["an unknown table", "select 1 as a from raw.ordrs", /mart\.bad.*ordrs/s],
    ["a repeated column", "select * from raw.orders o, raw.customers c", /two columns named id/],
    ["a syntax error", "select from where", /mart\.bad.*syntax/is],
  ])("%s is reported before anything runs", async (_name, sql, message) => {
    const p = shop(sink);
    await expect(p.attempt([PAID, { name: "mart.bad", sql }])).rejects.toThrow(message);
    expect(await p.ledger()).toEqual([]);
    expect(await p.has("raw.orders")).toBe(false);
  });

  test("a query that fails leaves its table, and those after it, as they were", async () => {
    const p = shop(sink);
    await p.run([PAID, REVENUE]);
    const failing = { ...PAID, sql: `${PAID.sql.slice(0, -1)} and cast(state as integer) > 0` };
    const { loads } = await p.attempt([failing, REVENUE]);
    expect(loads.map(({ status }) => status).slice(2)).toEqual(["failed", "failed"]);
    expect(loads[2].error_message).toMatch(/model's query failed.*paid/);
    expect(loads[3].error_message).toMatch(/because stg\.paid failed/);
    expect(await p.rows("revenue", "mart.revenue")).toEqual([["12"], ["9"]]);
  });

  test("keep values exact", async () => {
    const p = shop(sink);
    const sql = `select cast('12345678901234567890.123' as decimal(30,3)) as amount,
      cast('2024-02-29 01:02:03.456789' as timestamp) as moment, 9007199254740993 as big,
      '' as empty, null as nothing, 'é\n"' as "Odd Name"`;
    await p.run([{ name: "mart.exact", sql }]);
    expect(await p.rows("amount, moment, big, empty, nothing, odd_name", "mart.exact")).toEqual([
      [
        "12345678901234567890.123",
        "2024-02-29 01:02:03.456789",
        "9007199254740993",
        "",
        null,
        'é\n"',
      ],
    ]);
  });

  test("read child tables that the same run makes", async () => {
    const p = loading(sink, { "a.jsonl": jsonLines({ id: 1, items: [{ qty: 2 }, { qty: 3 }] }) });
    const sql = `select t.id, sum(i.qty) as qty from t
      join t__items i on i.__rowprint__parent_row_id = t.__rowprint__row_id group by 1`;
    const models = [{ name: "sums", sql }];
    await p.runManifest(p.manifest(file("a.jsonl"), nested(), { models }));
    expect(await p.rows("id, qty", "sums")).toEqual([["1", "5"]]);
  });
});

describe("models", () => {
  test("a cycle is named, with exit code 2", async () => {
    const p = shop(DUCKDB);
    const models = [
      { name: "a", sql: "select * from b" },
      { name: "b", sql: "with c as (select * from a) select * from c" },
    ];
    p.write("shop.json", p.manifest(models));
    for (const command of ["run", "check"]) {
      const { code, stderr } = await p.cli([command, "shop.json"]);
      expect([code, stderr]).toEqual([2, expect.stringContaining("main.a → main.b → main.a")]);
    }
    expect(await p.has("raw.orders")).toBe(false);
  });

  test("a CTE that has a model's name is no dependency", async () => {
    const p = shop(DUCKDB);
    await p.run([{ name: "a", sql: "with a as (select 1 as n) select * from a" }]);
    expect(await p.rows("n", "a")).toEqual([["1"]]);
  });

  test.each([
    ["drop table raw.orders", /is not a query/],
    ["select 1 as a; drop table raw.orders", /more than one statement/],
    ["select __rowprint__load_id from raw.orders", /technical column/],
  ])("%s is refused", async (sql, message) => {
    await expect(shop(DUCKDB).attempt([{ name: "m", sql }])).rejects.toThrow(message);
  });

  test("come from files, as editors save them, and may be selected alone", async () => {
    const p = shop(DUCKDB);
    p.write(
      "sql/m.sql",
      "\uFEFF-- 🙂 it's paid\rFROM raw.orders\r\nSELECT * EXCLUDE (state); -- done\r\n",
    );
    const models = [PAID, { name: "m", file: "sql/m.sql" }];
    await p.run(models);
    const loads = await p.run(models, { select: ["m"] });
    expect(loads.map((load) => [load.target_table, load.loaded_rows])).toEqual([["m", 4]]);
  });

  test("take DuckDB's own syntax", async () => {
    const p = shop(DUCKDB);
    await p.run([
      {
        name: "a",
        sql: "pivot raw.orders on state in ('paid', 'void') using sum(total) group by customer_id",
      },
      { name: "b", sql: "select max(columns('total|id')) from raw.orders" },
    ]);
    expect(await p.rows("customer_id, paid, void", "a")).toEqual([
      ["1", "12", null],
      ["2", "9", "100"],
    ]);
    expect(Object.keys(await p.types("b")).filter((name) => !name.startsWith("__"))).toHaveLength(
      3,
    );
  });

  test("take PostgreSQL's TABLESAMPLE and ONLY, under which no query can stand for a table", async () => {
    const p = shop(POSTGRES);
    const loads = await p.run([
      { name: "a", sql: "select * from raw.orders tablesample system (100)" },
      { name: "b", sql: "select * from only raw.orders" },
    ]);
    expect(loads.map((load) => load.loaded_rows)).toEqual([3, 4, 4, 4]);
    expect(await p.types("a")).toEqual(await p.types("raw.orders"));
  });

  test("an input with no records, or a column with no values, is named with the fix", async () => {
    const p = loading(DUCKDB);
    const models = [{ name: "m", sql: "select sum(total) as total from t" }];
    async function run(text, columns = {}) {
      p.write("a.jsonl", text);
      p.write("m.json", p.manifest(file("a.jsonl"), {}, { models, columns }));
      const { code, stderr } = await p.cli(["run", "m.json"]);
      return `${code} ${stderr}`;
    }
    const blank = jsonLines({ id: 1, total: null });
    expect(await run("")).toMatch(/^1 .*main\.t has had no records/s);
    expect(await run(blank)).toMatch(/^1 .*main\.t\.total has had no values.*declare its type/s);
    expect(await run(blank, { total: { type: "bigint" } })).toMatch(/^0 /);
  });

  test("mark a star over a file as unresolved", async () => {
    const p = shop(DUCKDB);
    await p.run([{ name: "m", sql: `select * from read_csv('${p.path("orders.csv")}')` }]);
    expect(p.warnings).toEqual([expect.stringMatching(/main\.m: the lineage of .* is unresolved/)]);
    expect((await p.cli(["docs", "--check"])).stdout).toMatch(/main\.m\.\*: .* not known/);
  });

  test("have checks, contracts and masks", async () => {
    const p = shop(DUCKDB);
    const model = {
      name: "m",
      sql: "select id, name, city from raw.customers",
      columns: { city: { nullable: false }, name: { mask: "redact" } },
    };
    const loads = await p.run([model]);
    expect(loads[2]).toMatchObject({ loaded_rows: 2, quarantined_rows: 1 });
    expect((await p.rows("name", "m")).flat()).not.toContain("Ada");
    const replay = await p.cli(["quarantine", "replay", "shop.json"]);
    expect(replay.stderr).toMatch(/since it is a model/);
    const checked = await p.attempt([{ ...model, checks: [{ type: "unique", column: "city" }] }]);
    expect(checked.loads[2].error_message).toMatch(/unique\(city\)/);
  });

  test("a manifest may hold models alone, and the graph joins them to the loads", async () => {
    const p = shop(DUCKDB);
    await p.run([PAID]);
    p.write("marts.json", { sink: p.keys, models: [REVENUE] });
    expect((await p.cli(["run", "marts.json"])).code).toBe(0);
    const args = ["lineage", "mart.revenue", "--column", "revenue", "--direction", "up"];
    const { edges } = (await p.json(args)).json;
    const shown = edges
      .filter(({ to }) => ["revenue", "total"].includes(to.column))
      .map(({ from, transformation }) => [
        from.name.split(/[./]/).at(-1),
        from.column,
        transformation,
      ]);
    expect(new Set(shown)).toEqual(
      new Set([
        ["paid", "total", "aggregation"],
        ["orders", "total", "direct_copy"],
        ["csv", "total", "direct_copy"],
      ]),
    );
  });

  test("are jobs of the type model.run, in valid events", async (context) => {
    skipWithoutSpec(context);
    const p = shop(DUCKDB);
    await p.run([PAID, REVENUE]);
    const events = await p.events();
    const own = events.filter(({ job }) => job.name === "shop.mart.revenue");
    expect(own.map(({ eventType }) => eventType)).toEqual(["START", "COMPLETE"]);
    expect(own[1].job.facets).toMatchObject({
      jobType: { jobType: "model.run" },
      sql: { query: REVENUE.sql },
    });
    expect(own[1].inputs).toHaveLength(2);
    expect(openLineageFaults(events)).toEqual([]);
  });
});
