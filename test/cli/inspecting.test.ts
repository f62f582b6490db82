import { once } from "node:events";
import { existsSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { createLoadedShop, createShop, targetsOf } from "./shop.ts";

test("check passes a sound manifest without loading, and names a missing file", async () => {
  const shop = createShop();
  const sound = await shop.cli(["check", "shop.yaml"]);
  expect(sound.code).toBe(0);
  expect(sound.stdout).toMatch(/orders +incremental_merge +id +ok/);
  expect(existsSync(shop.path("shop.duckdb"))).toBe(false);

  rmSync(shop.path("customers.csv"));
  const { code, json, stderr } = await shop.json(["check", "shop.yaml"]);
  expect([code, json.ok]).toEqual([1, false]);
  expect(stderr).toContain("customers.csv");
});

test("loads filters by table, status and time", async () => {
  const shop = await createLoadedShop();
  rmSync(shop.path("customers.csv"));
  const { json: second } = await shop.json(["run", "shop.yaml", "--select", "customers"]);
  const list = async (...flags) => (await shop.json(["loads", ...flags])).json;

  expect(targetsOf(await list("--table", "orders"))).toEqual(["orders"]);
  expect(await list("--status", "failed")).toEqual(second.loads);
  expect(await list("--since", second.loads[0].started_at)).toEqual(second.loads);
  expect(await list("--since", "1 day")).toHaveLength(3);
  expect(await list("--since", "2999-01-01")).toEqual([]);

  const lastLine = (await shop.cli(["loads"])).stdout.trimEnd().split("\n").at(-1);
  expect(lastLine).toMatch(new RegExp(`^${second.loads[0].load_id} .* failed .*customers\\.csv`));
});

test("state shows each table's last load", async () => {
  const shop = await createLoadedShop();
  const { stdout } = await shop.cli(["state", "shop.yaml"]);
  for (const load of shop.run.loads) expect(stdout).toContain(load.load_id);
  const { json } = await shop.json(["state", "shop.yaml", "--select", "orders"]);
  expect(json).toMatchObject([{ mode: "incremental_merge" }]);
});

test("a project that never ran has empty lists", async () => {
  const shop = createShop();
  for (const args of [["loads"], ["events"], ["state", "shop.yaml"]]) {
    expect(await shop.json(args)).toMatchObject({ code: 0, json: [] });
  }
  expect(await shop.cli(["loads"])).toMatchObject({
    stdout: "",
    stderr: `No loads in ${shop.root}.\n`,
  });
});

test("events --flush fails while events wait, and delivers them later", async () => {
  let status = 503;
  let accepted = 0;
  const server = createServer((request, response) => {
    if (status === 200) accepted++;
    request.resume().on("end", () => response.writeHead(status).end());
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  const env = { OPENLINEAGE_URL: `http://127.0.0.1:${server.address().port}` };
  const shop = createShop();
  await shop.cli(["run", "shop.yaml"], env);

  const waiting = await shop.json(["events", "--flush"], env);
  expect(waiting.code).toBe(1);
  expect(waiting.json).toHaveLength(6);

  status = 200;
  const sent = await shop.cli(["events", "--flush"], env);
  expect(sent).toMatchObject({ code: 0, stdout: "Sent 6 events; 0 waiting.\n" });
  expect(accepted).toBe(6);
  expect((await shop.cli(["events"])).stdout).toMatch(/COMPLETE +shop\.orders +[\da-f-]{36}$/m);
});
