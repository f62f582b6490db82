import { expect, test, vi } from "vitest";
import { createDatabase } from "../support/postgres.ts";
import { createProject } from "../support/project.ts";

const until = (condition) => vi.waitFor(condition, { timeout: 45_000 });

test("discover lists what copy can then load", async () => {
  await using database = await createDatabase();
  await database.query(`create table orders (id int primary key, updated_at timestamptz);
    insert into orders values (1, now()), (2, now())`);
  const project = createProject();

  const { stdout } = await project.cli(["discover", database.url, "--columns"]);
  expect(stdout).toMatch(
    /^public\.orders +table .* id .*updated_at .*incremental_merge.*cdc_apply/m,
  );
  expect(stdout).toMatch(/^updated_at +timestamp with time zone$/m);

  const { json } = await project.json(["copy", database.url, "a.duckdb", "--table", "public.*"]);
  expect(json.loads).toMatchObject([{ target_table: "orders", loaded_rows: 2 }]);
});

test.each(["SIGINT", "SIGTERM"])("a slow load logs progress, and %s cancels it", async (signal) => {
  await using database = await createDatabase();
  await database.query("create view slow as select 1 as id from pg_sleep(600)");
  const project = createProject();
  const copy = project.start(["copy", database.url, "a.duckdb", "--table", "slow", "--json"]);

  await until(() => expect(copy.output.stderr).toMatch(/^main\.slow: reading, 0 rows/m));
  copy.child.kill(signal);
  const { code, stdout, stderr } = await copy.done;
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({
    status: "cancelled",
    loads: [{ status: "cancelled" }],
  });
  expect(stderr).not.toContain("\x1b");
});
