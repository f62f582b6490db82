import { expect, test } from "vitest";
import {
  databaseWith,
  discover,
  failureOf,
  openSource,
  readRows,
  tableName,
} from "./postgres-support.ts";

const SHOP = `
  create schema east; create schema etl_state;
  create table orders (region text, id int, note text, primary key (id, region) include (note));
  create table events (id int primary key) partition by range (id);
  create table events_low partition of events for values from (0) to (10);
  create view big_orders as select * from orders;
  create materialized view totals as select 1 as total;
  create foreign data wrapper nowhere; create server far foreign data wrapper nowhere;
  create foreign table remote (id int) server far;
  create table east.users (); create table east."Users" (); create table east.orders ();
  create table etl_state.loads ()`;

async function addresses(url, table, excluded: string[] = []) {
  const streams = await discover(url, { table, excludeTables: excluded.map(tableName) });
  return streams.map(({ address }) => address);
}

test("lists every kind of relation, without partitions or internal schemas", async () => {
  const streams = await discover((await databaseWith(SHOP)).url);
  expect(streams.map((each) => [each.address, each.description, each.primaryKey])).toEqual([
    ["east.Users", "table", []],
    ["east.orders", "table", []],
    ["east.users", "table", []],
    ["public.big_orders", "view", []],
    ["public.events", "partitioned table", ["id"]],
    ["public.orders", "table", ["id", "region"]],
    ["public.remote", "foreign table", []],
    ["public.totals", "materialized view", []],
  ]);
});

test("patterns and exclusions match in either part", async () => {
  const { url } = await databaseWith(SHOP);
  expect(await addresses(url, "*.orders")).toEqual(["east.orders", "public.orders"]);
  expect(await addresses(url, "*orders")).toEqual(["public.big_orders", "public.orders"]);
  expect(await addresses(url, "*.*", ["public.*", "Users", "ord*"])).toEqual(["east.users"]);
  expect(await addresses(url, "etl_state.*")).toEqual(["etl_state.loads"]);
  expect(await addresses(url, "events_low")).toEqual(["public.events_low"]);
  await expect(addresses(url, "west.*")).rejects.toThrow(/No table in .* matches west\.\*/);
  expect((await failureOf(addresses(url, "east.*", ["*"]))).hint).toMatch(/exclude_tables/);
});

test("a name without a schema follows the search path", async () => {
  const { url } = await databaseWith(SHOP);
  expect(await addresses(url, "orders")).toEqual(["public.orders"]);
  const eastFirst = `${url}?options=-c%20search_path%3Deast,public`;
  expect(await addresses(eastFirst, "orders")).toEqual(["east.orders"]);
  expect(await addresses(eastFirst, "totals")).toEqual(["public.totals"]);
});

test("an exact name wins, else the one match in another case", async () => {
  const { url } = await databaseWith(SHOP);
  expect(await addresses(url, "east.Users")).toEqual(["east.Users"]);
  expect(await addresses(url, "PUBLIC.ORDERS")).toEqual(["public.orders"]);
  expect((await failureOf(addresses(url, "east.USERS"))).hint).toMatch("east.Users, east.users");
});

test("a missing table names the nearest one", async () => {
  const { url } = await databaseWith(SHOP);
  expect(await failureOf(addresses(url, "public.ordrs"))).toMatchObject({
    code: "source",
    hint: "Did you mean public.orders?",
  });
  expect((await failureOf(addresses(url, "users"))).hint).toBe("Did you mean east.users?");
});

test("dots in names do not give two tables one address", async () => {
  const { url } = await databaseWith(
    `create schema a; create schema "a.b"; create table a."b.c" (); create table "a.b".c ()`,
  );
  expect(await addresses(url, "*.*")).toEqual(['a."b.c"', '"a.b".c']);
});

test("a pattern reads an inheritance child's rows once, through its parent", async () => {
  const { url } = await databaseWith(`
    create table cities (id int primary key); create table capitals (country text) inherits (cities);
    insert into cities values (1); insert into capitals values (1, 'Peru')`);
  const { source, warnings } = await openSource(url, { table: "*" });
  expect(await source.discover()).toMatchObject([{ address: "public.cities", primaryKey: [] }]);
  expect(warnings).toEqual([expect.stringMatching(/public.capitals .* without the columns/)]);
  expect(await readRows(url, { table: "cities", chunkRows: 1 })).toEqual(["1", "1"]);
  expect(await addresses(url, "*", ["cities"])).toEqual(["public.capitals"]);
});

test("a query is described without being run", async () => {
  const { url, name } = await databaseWith("create table t as select 0 as zero");
  const [stream] = await discover(url, { query: "select (1 / zero)::numeric(5,2) as n from t" });
  expect(stream).toEqual({
    kind: "table",
    address: "query",
    description: "query",
    queried: [
      {
        table: { schema: "public", name: "t" },
        dataset: { namespace: expect.any(String), name: `${name}.public.t` },
        columns: ["zero"],
      },
    ],
    primaryKey: [],
    dataset: { namespace: expect.any(String), name: expect.stringMatching(`^${name}.query_`) },
    columns: [{ name: "n", type: "decimal(5,2)", nativeType: "numeric(5,2)" }],
  });
  const [respelt] = await discover(url, { query: "SELECT (1/zero)::numeric(5, 2) AS n\nFROM t;" });
  expect(respelt.dataset).toEqual(stream.dataset);
});

test("a query may end in semicolons and comments, and hold them in strings", async () => {
  const { url } = await databaseWith("");
  const query = String.raw`/* a /* nested ; */ ) */ select ';--)' as "a;""", $x$'; $$ $x$ b, E'\';' c -- it's
    ; -- done`;
  expect(await readRows(url, { query })).toEqual([";--)\t'; $$ \t';"]);
});

test.for([
  ["select 1; select 2", /more than one statement/],
  ["select 1) as a, (select 2", /unbalanced parentheses/],
  ["select 'a", /never closed/],
  ["-- nothing", /is empty/],
  ["select 1 as a, 2 as a", /two columns named "a"/],
  ["select * from nothing", /relation "nothing" does not exist/],
])("refuses the query %s", async ([query, message]) => {
  const error = await failureOf(discover((await databaseWith("")).url, { query }));
  expect(error).toMatchObject({ code: "source", message: expect.stringMatching(message) });
  expect(error.hint).toBeTruthy();
});
