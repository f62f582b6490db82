import { expect, test } from "vitest";
import { python } from "../support/python.ts";

test("the independent readers are pyarrow and a DuckDB 1.x", async () => {
  const script = "import duckdb, pyarrow, sys; print(sys.argv[1], duckdb.__version__)";
  expect(await python(script, ["duckdb"])).toMatch(/^duckdb 1\./u);
});
