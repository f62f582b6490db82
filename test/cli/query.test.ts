import { once } from "node:events";
import { expect, test } from "vitest";
import { createLoadedShop } from "./shop.ts";

const query = (sql) => ["query", "shop.yaml", sql];

test("aligns wide characters, and tells NULL from text", async () => {
  const shop = await createLoadedShop();
  const { stdout } = await shop.cli(
    query("from (values ('抹茶', 1), (null, 200), ('NULL', null), ('', 4)) as t(name, n)"),
  );
  expect(stdout.split("\n")).toEqual([
    "name       n",
    "──────  ────",
    "抹茶       1",
    "NULL     200",
    '"NULL"  NULL',
    "           4",
    "",
  ]);
});

test("prints control characters as escapes, which JSON reads back", async () => {
  const shop = await createLoadedShop();
  const sql = query(`select 'a' || chr(27) || chr(155) || chr(10) || 'b' as "x\x07"`);
  const { stdout } = await shop.cli(sql);
  expect(stdout).toContain("x\\u0007");
  expect(stdout).toContain("a\\u001b\\u009b\\nb");
  const asJson = await shop.json(sql);
  expect(asJson.json).toEqual([{ "x\x07": "a\x1b\x9b\nb" }]);
  expect(asJson.stdout).not.toContain("\x9b");
});

test("JSON keeps every column, in order, and every digit", async () => {
  const shop = await createLoadedShop();
  const { stdout } = await shop.json(
    query(`select 1 as __proto__, 2 as a, 3 as a, 4 as a_2, 9007199254740993 as "7"`),
  );
  expect(stdout).toContain('{"__proto__":1,"a":2,"a_3":3,"a_2":4,"7":"9007199254740993"}');
});

test("no rows give the headings, or an empty list", async () => {
  const shop = await createLoadedShop();
  const sql = query("select status from orders where false");
  expect((await shop.cli(sql)).stdout).toBe("status\n──────\n");
  expect((await shop.json(sql)).json).toEqual([]);
});

test("a large result arrives whole", async () => {
  const shop = await createLoadedShop();
  const sql = query("select range::int as n from range(200000)");
  const { json } = await shop.json(sql);
  expect([json.length, json.at(-1)]).toEqual([200_000, { n: 199_999 }]);
  expect((await shop.cli(sql)).stdout.endsWith("\n199999\n")).toBe(true);
});

test.each([[[]], [["--json"]]])("a long result ends quietly with its reader %j", async (flags) => {
  const shop = await createLoadedShop();
  const { child, done } = shop.start([...query("from range(1000000)"), ...flags]);
  await once(child.stdout, "data");
  child.stdout.destroy();
  expect(await done).toMatchObject({ code: 0, stderr: "" });
});

test("wrong SQL gives an error document alone", async () => {
  const shop = await createLoadedShop();
  const { code, json } = await shop.json(query("select * from ordrs"));
  expect(code).not.toBe(0);
  expect(json.error.message).toContain("ordrs");
});

test("a list that is cancelled midway is still JSON, and ends with the error", async () => {
  const shop = await createLoadedShop();
  const { child, done } = shop.start([...query("from range(1000000)"), "--json"]);
  await once(child.stdout, "data");
  child.kill("SIGINT");
  const { code, stdout } = await done;
  expect(code).toBe(1);
  expect(JSON.parse(stdout).at(-1)).toMatchObject({ error: { code: "cancelled" } });
});
