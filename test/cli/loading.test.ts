import { existsSync, rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { readWithDuckDb } from "../support/project.ts";
import { createLoadedShop, createShop, targetsOf, ULID } from "./shop.ts";

async function countRows(shop, table) {
  const sql = `select count(*)::int as n from ${table}`;
  return (await readWithDuckDb(sql, shop.path("shop.duckdb")))[0].n;
}

describe("run", () => {
  test("ends with each load's id and a summary, without colour", async () => {
    const shop = createShop();
    const { code, stdout } = await shop.cli(["run", "shop.yaml"], { FORCE_COLOR: "1" });
    const { json: loads } = await shop.json(["loads"]);
    expect(code).toBe(0);
    expect(stdout).toMatch(/Loaded 5 rows into 2 tables in .*\n$/);
    expect(new Set(stdout.match(ULID))).toEqual(
      new Set(loads.flatMap((load) => [load.load_id, load.run_id])),
    );
    expect(stdout).not.toContain("\x1b");
  });

  test("one failed table gives exit 1 and its reason, and the other loads", async () => {
    const shop = createShop();
    rmSync(shop.path("customers.csv"));
    const { code, stdout, stderr } = await shop.cli(["run", "shop.yaml"]);
    expect(code).toBe(1);
    expect(stderr).toMatch(/^error: .*customers\.csv.*\nhint: /m);
    expect(stdout).toContain("1 committed, 1 failed");
    expect(await countRows(shop, "orders")).toBe(3);
  });

  test.each([
    [["--select", "orders"], ["orders"]],
    [
      ["--select", "orders, customers"],
      ["customers", "orders"],
    ],
    [
      ["--select", "orders", "--select", "customers"],
      ["customers", "orders"],
    ],
  ])("%j loads %j", async (flags, tables) => {
    const { json } = await createShop().json(["run", ...flags, "shop.yaml"]);
    expect(targetsOf(json.loads)).toEqual(tables);
  });

  test("a --select that matches nothing is wrong usage", async () => {
    const { code, json } = await createShop().json(["run", "shop.yaml", "--select", "ordrs"]);
    expect(code).toBe(2);
    expect(json.error.message).toContain("ordrs");
  });

  test("--full-refresh reads files again", async () => {
    const shop = await createLoadedShop();
    const { json } = await shop.json(["run", "shop.yaml", "--select=orders", "--full-refresh"]);
    expect(json.loads).toMatchObject([{ extracted_rows: 3 }]);
  });

  test("a wrong second manifest stops the first from loading", async () => {
    const shop = createShop({ "wrong.yaml": "sorce: {}\n" });
    expect((await shop.cli(["run", "shop.yaml", "wrong.yaml"])).code).toBe(2);
    expect(existsSync(shop.path("shop.duckdb"))).toBe(false);
  });

  test("closed outputs do not stop the load or change the exit code", async () => {
    const shop = createShop();
    const { child, done } = shop.start(["run", "shop.yaml"]);
    child.stdout.destroy();
    child.stderr.destroy();
    expect((await done).code).toBe(0);
    expect(await countRows(shop, "orders")).toBe(3);
  });
});

describe("copy", () => {
  test("names the table after the file, and replaces it next time", async () => {
    const shop = createShop();
    await shop.cli(["copy", "customers.csv", "shop.duckdb"]);
    const { json } = await shop.json(["copy", "customers.csv", "shop.duckdb", "--full-refresh"]);
    expect(json.status).toBe("committed");
    expect(await countRows(shop, "customers")).toBe(2);
  });

  test("writes Parquet to a folder, under the name that --as gives", async () => {
    const shop = createShop();
    await shop.cli(["copy", "orders/*.csv", "lake", "--as", "raw.sales"]);
    const files = shop.path("lake/raw/sales/**/*.parquet");
    expect(await readWithDuckDb(`select count(*)::int as n from '${files}'`)).toEqual([{ n: 3 }]);
  });
});

describe("clear", () => {
  test("without --yes names the tables and removes nothing", async () => {
    const shop = await createLoadedShop();
    const { code, stderr } = await shop.cli(["clear", "shop.yaml"]);
    expect(code).toBe(2);
    for (const word of ["orders", "customers", "--yes"]) expect(stderr).toContain(word);
    expect(await countRows(shop, "orders")).toBe(3);
  });

  test("without --yes still refuses a --select that matches nothing", async () => {
    const { stderr } = await createShop().cli(["clear", "shop.yaml", "--select", "ordrs"]);
    expect(stderr).toContain("ordrs matches no table");
  });

  test("empties the selected table, and the next run starts it over", async () => {
    const shop = await createLoadedShop();
    const { stdout } = await shop.cli(["clear", "shop.yaml", "--select", "orders", "--yes"]);
    expect(stdout).toContain("Cleared 1 table");
    expect([await countRows(shop, "orders"), await countRows(shop, "customers")]).toEqual([0, 2]);
    await shop.cli(["run", "shop.yaml"]);
    expect(await countRows(shop, "orders")).toBe(3);
  });
});
