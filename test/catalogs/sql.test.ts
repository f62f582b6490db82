import { existsSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { createDatabase } from "../support/postgres.ts";
import { createProject } from "../support/project.ts";
import { columnEdges, nodeNames, SHOP, succeed } from "./support.ts";

const importSql = (project, ...args) => succeed(project, "import", "sql", ...args);

test("a folder is read in any order, twice changes nothing, and what is gone is retired", async () => {
  const project = createProject({
    "sql/a.sql": "CREATE VIEW top AS SELECT * FROM middle",
    "sql/deep/b.SQL":
      "CREATE VIEW middle AS SELECT * FROM base; CREATE VIEW spare AS SELECT id FROM base",
    "sql/v2.sql": "CREATE TABLE base (id bigint NOT NULL)",
    "sql/v10.sql": "ALTER TABLE base ADD COLUMN note text",
    "sql2/c.sql": "INSERT INTO report SELECT * FROM top",
  });
  const first = await importSql(project, "sql");
  expect(columnEdges(first)).toEqual([
    "base.id>middle.id",
    "base.id>spare.id",
    "base.note>middle.note",
    "middle.id>top.id",
    "middle.note>top.note",
  ]);
  expect(await importSql(project, "sql")).toEqual({ ...first, events: 0 });

  // An earlier import's schemas serve a later one.
  expect(columnEdges(await importSql(project, "sql2"))).toEqual([
    "top.id>report.id",
    "top.note>report.note",
  ]);

  project.write("sql/deep/b.SQL", "CREATE VIEW middle AS SELECT id FROM base");
  rmSync(project.path("sql/a.sql"));
  await importSql(project, "sql/");
  expect(nodeNames(await succeed(project, "lineage", "base"))).toEqual(["base", "middle"]);
  expect(nodeNames(await succeed(project, "lineage", "report"))).toEqual(["report", "top"]);
});

test("L7, L10: a name joins the loaded table, temporary tables stay apart, and a filter has impact", async () => {
  const through = (from, to) =>
    `CREATE TEMP TABLE tmp AS SELECT * FROM ${from}; INSERT INTO ${to} (v) SELECT amount FROM tmp;`;
  const project = createProject({
    ...SHOP,
    "one.sql": through("RAW.Orders WHERE status = 'paid'", "paid"),
    "other.sql": through("refunds", "repaid"),
    "look.sql": "SELECT * FROM 'orders.csv'",
  });
  await succeed(project, "run", "shop.yaml");
  const imported = await importSql(project, ".", "--dialect", "duckdb");
  expect(columnEdges(imported)).toEqual([
    ...["amount", "buyer", "id", "status"].map((name) => `orders.csv.${name}>look.sql.${name}`),
    "refunds.amount>repaid.v",
    "warehouse.raw.orders.amount>paid.v",
    "warehouse.raw.orders.status>paid.(rows)",
  ]);
  const up = await succeed(project, "lineage", "paid", "--column", "v", "--direction", "up");
  expect(nodeNames(up)).toEqual(["orders.csv", "paid", "warehouse.raw.orders"]);
  const impact = await project.cli(["impact", "raw.orders", "--column", "status"]);
  expect(impact.stdout).toMatch(/\bpaid\b/);
  expect(impact.stdout).not.toContain("repaid");
});

test("a view that is named after the loaded table that it reads is a node of its own", async () => {
  const project = createProject({
    ...SHOP,
    "a.sql": "CREATE VIEW top AS SELECT * FROM orders",
    "b.sql": "CREATE VIEW orders AS SELECT id FROM raw.orders",
  });
  await succeed(project, "run", "shop.yaml");
  const { json, stderr } = await project.json(["import", "sql", ".", "--dialect", "duckdb"]);
  expect(stderr).toContain("is taken for main.orders");
  expect(columnEdges(json)).toEqual([
    "main.orders.id>top.id",
    "warehouse.raw.orders.id>main.orders.id",
  ]);
});

test("flags place tables, and a name that fits two is joined to neither", async () => {
  const project = createProject({
    "eu.sql": "CREATE TABLE orders AS SELECT id FROM raw.orders",
    "use.sql": "CREATE VIEW v AS SELECT id FROM orders",
  });
  const url = "postgresql://me:Canary@9@DB.example/shop?sslmode=require";
  const placed = await importSql(project, "eu.sql", "--dialect", "PostgreSQL", "--namespace", url);
  expect(placed.nodes).toMatchObject([
    { namespace: "postgres://db.example:5432", name: "shop.public.orders" },
    { namespace: "postgres://db.example:5432", name: "shop.raw.orders" },
  ]);

  const doubtful = await project.json(["import", "sql", "use.sql"]);
  expect(doubtful.stderr).toContain("orders could be any of");
  expect(columnEdges(doubtful.json)).toEqual(["orders.id>v.id"]);
  expect(columnEdges(await importSql(project, "use.sql", "--schema", "raw"))).toEqual([
    "shop.raw.orders.id>raw.v.id",
  ]);
});

test("L9: what is not understood is reported with file and line, and marked unresolved", async () => {
  const project = createProject({
    "etl.sql": Buffer.from(
      "\ufeffCREATE VIEW star AS SELECT * FROM unseen;\r\n\r\nCREATE VIEW broken AS\r\nSELECT a,, b FROM t;\r\nCREAT VIEW x;",
      "utf16le",
    ),
  });
  const { code, json, stderr } = await project.json(["import", "sql", "etl.sql"]);
  expect(code).toBe(0);
  expect(stderr).toContain("etl.sql, line 4: It does not parse as ansi SQL");
  expect(json.problems).toMatchObject([4, 5].map((line) => ({ file: "etl.sql", line })));
  expect(json.edges).toContainEqual(
    expect.objectContaining({
      from: { namespace: "sql", name: "unseen", column: "*" },
      to: { namespace: "sql", name: "star", column: "*" },
      transformation: "unresolved",
    }),
  );
  expect(nodeNames({ nodes: json.unresolved.map(({ to }) => to) })).toEqual([
    "broken",
    "etl.sql",
    "star",
  ]);
});

test.each([
  [["good.sql", "missing.sql"], 2, "There is no file at missing.sql"],
  [["empty"], 2, "empty holds no .sql file"],
  [["good.sql", "--dialect", "postgress"], 2, "Use one of ansi"],
  [["mysql://me:Canary@9@127.0.0.1/shop"], 2, "from PostgreSQL only"],
  [["blank.sql"], 1, "There is no SQL in blank.sql"],
  [["good.sql", "latin.sql"], 1, "latin.sql, line 2: the bytes are not UTF-8"],
  [["good.sql", "long.sql"], 1, "long.sql is longer than 16 MiB"],
])("%j is refused, and changes nothing", async (args, exit, message) => {
  const project = createProject({
    "good.sql": "CREATE VIEW v AS SELECT a FROM t",
    "empty/notes.txt": "",
    "blank.sql": "\n",
    "latin.sql": Buffer.from("SELECT 1;\n-- caf\xe9 au lait", "latin1"),
    "long.sql": args.includes("long.sql") ? " ".repeat(2 ** 24 + 1) : "",
  });
  const { code, stderr } = await project.cli(["import", "sql", ...args]);
  expect({ code, stderr }).toEqual({ code: exit, stderr: expect.stringContaining(message) });
  expect(stderr).not.toContain("Canary");
  expect(existsSync(project.path(".rowprint"))).toBe(false);
});

test("L1: a password in the SQL is in no event", async () => {
  const project = createProject({
    "remote.sql": `CREATE VIEW v AS SELECT fetch_from('host=a password=Canary@9', t.id) AS a
      FROM t JOIN read_csv('https://me:Canary@9@files.example/a.csv?token=Canary@9') f USING (id)
      WHERE t.password = 'Canary@9' AND t.token = f.token`,
  });
  expect(columnEdges(await importSql(project, "remote.sql"))).toContain("t.id>v.a");
  const events = JSON.stringify(await succeed(project, "events"));
  expect(events).toContain("t.token = f.token");
  expect(events).not.toContain("Canary");
});

test("a PostgreSQL URL gives its views, joined to the table that a load reads", async () => {
  await using database = await createDatabase();
  await database.query(`
    create table orders (id int primary key, amount numeric(9, 2), status text);
    create schema "Mart";
    create view "Mart"."Paid" (key, amount) as select id, amount from orders where status = 'paid';
    comment on view "Mart"."Paid" is 'Paid orders';
    create materialized view total as select sum(amount) from "Mart"."Paid";
    create view spare as select relname from pg_class;`);
  const url = Object.assign(new URL(database.url), { search: "sslpassword=Canary9" });
  const project = createProject();
  await succeed(project, "copy", database.url, "lake.duckdb", "--table", "public.orders");

  const imported = await importSql(project, url.href);
  const name = url.pathname.slice(1);
  expect(columnEdges(imported).map((edge) => edge.replaceAll(`${name}.`, ""))).toEqual([
    "Mart.Paid.amount>public.total.sum",
    "pg_catalog.pg_class.relname>public.spare.relname",
    "public.orders.amount>Mart.Paid.amount",
    "public.orders.id>Mart.Paid.key",
    "public.orders.status>Mart.Paid.(rows)",
  ]);
  expect(imported.nodes).toContainEqual(
    expect.objectContaining({ type: "view", description: "Paid orders" }),
  );
  expect((await importSql(project, url.href)).events).toBe(0);
  expect(JSON.stringify(await succeed(project, "events"))).not.toContain("Canary");

  await database.query("drop materialized view total");
  await importSql(project, url.href);
  expect(nodeNames(await succeed(project, "lineage", "public.orders"))).toEqual([
    "lake.main.orders",
    `${name}.Mart.Paid`,
    `${name}.public.orders`,
  ]);
});

test("a database that cannot be read is named without its password", async () => {
  await using database = await createDatabase();
  const url = Object.assign(new URL(database.url), { password: "Canary9", pathname: "absent" });
  const { code, stdout, stderr } = await createProject().json(["import", "sql", url.href]);
  expect(code).toBe(1);
  expect(stderr).toContain("/absent");
  expect(stdout + stderr).not.toContain("Canary");
});
