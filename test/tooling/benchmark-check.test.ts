import { join } from "node:path";
import { expect, test } from "vitest";
import { createParquetCheck } from "../../bench/lib/checksum.mjs";
import { postgresBin } from "../../scripts/servers/postgres.mjs";
import { createDatabase } from "../support/postgres.ts";
import { createProject, readWithDuckDb } from "../support/project.ts";

test("the benchmark notices lost rows, changed or swapped values and missing ids", async () => {
  await using database = await createDatabase();
  await database.query(
    "create table fares as select i as id, i * 1.25 as fare from generate_series(1, 2) i",
  );
  const check = await createParquetCheck({
    psql: join(await postgresBin(), "psql"),
    url: database.url,
    table: "fares",
    types: { id: "bigint", fare: "decimal(18,8)" },
  });

  async function problemsWith(rows) {
    const project = createProject();
    await readWithDuckDb(
      `copy (from (values ${rows}) t(id, fare, row_id)) to '${project.path("fares.parquet")}'`,
    );
    return check(project.root, ["row_id"]);
  }

  expect(await problemsWith("(2, 2.5, 'b'), (1, 1.25, 'a')")).toEqual([]);
  expect(await problemsWith("(1, 1.25, 'a')")).toEqual(["1 rows of 2"]);
  expect(await problemsWith("(1, 1.251, 'a'), (2, 2.5, 'b')")).toEqual(["fare differs"]);
  expect(await problemsWith("(1, 2.5, 'a'), (2, 1.25, 'b')")).toEqual(["fare differs"]);
  expect(await problemsWith("(1, 1.25, 'a'), (2, 2.5, null)")).toEqual([
    "row_id is not on every row",
  ]);
});
