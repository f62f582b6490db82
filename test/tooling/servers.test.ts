import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { ROOT } from "../../scripts/lib/paths.mjs";
import { queryOnce } from "../../scripts/servers/postgres.mjs";
import { createDatabase, startPostgres } from "../support/postgres.ts";

test("each test database starts empty", async () => {
  await using first = await createDatabase();
  await using second = await createDatabase();
  await first.query("create table notes (id int)");
  expect(await second.query("select to_regclass($1) as found", ["notes"])).toEqual([
    { found: null },
  ]);
});

test("a private server checks passwords over TLS, and keeps its data on restart", async () => {
  await using server = await startPostgres({ tls: true, settings: { work_mem: "7MB" } });
  await server.query("create role reader login password 'right'");
  await server.restart();

  const tls = `sslmode=verify-full&sslrootcert=${server.caFile}`;
  const url = (password) =>
    `postgres://reader:${password}@localhost:${server.port}/postgres?${tls}`;
  expect(await queryOnce(url("right"), "show work_mem")).toEqual([{ work_mem: "7MB" }]);
  await expect(queryOnce(url("wrong"), "select 1")).rejects.toThrow("password authentication");
});

test.each(["SIGINT", "SIGKILL"])("a server goes when its owner gets %s", async (signal) => {
  const script = `
    import { startPostgres } from "./scripts/servers/postgres.mjs";
    const { url, query } = await startPostgres();
    console.log(JSON.stringify({ url, ...(await query("show data_directory"))[0] }));`;
  const owner = spawn(process.execPath, ["--input-type=module", "-e", script], { cwd: ROOT });
  const server = JSON.parse(await once(owner.stdout, "data"));

  owner.kill(signal);
  await expect.poll(() => existsSync(server.data_directory), { timeout: 30_000 }).toBe(false);
  await expect(queryOnce(server.url, "select 1")).rejects.toThrow("ECONNREFUSED");
});
