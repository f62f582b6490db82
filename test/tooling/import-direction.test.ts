import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../../scripts/lib/paths.mjs";
import { createProject } from "../support/project.ts";

function checkImports(files) {
  const script = join(ROOT, "scripts/check-imports.mjs");
  const { status, stdout, stderr } = spawnSync(
    process.execPath,
    [script, createProject(files).root],
    { encoding: "utf8" },
  );
  return { status, output: stdout + stderr };
}

test("earlier folders, and a subfolder named like a later one, may be imported", () => {
  const result = checkImports({
    "src/sinks/duckdb/sink.ts": `import "../../model/ids.ts"; import "../store/files.ts";`,
  });
  expect(result.status).toBe(0);
});

test.each([
  ["src/model/ids.ts", `import { run } from "../pipeline/run.ts";`],
  ["src/model/ids.ts", `import type { Run } from "../pipeline/run.ts";`],
  ["src/shape/names.ts", `export { sinks } from "../sinks/registry.ts";`],
  ["src/sources/file/csv/read.ts", `await import("../../../store/ledger/rows.ts");`],
  ["src/pipeline/run.ts", `import "../index.ts";`],
])("%s may not say %s", (file, code) => {
  const result = checkImports({ [file]: code });
  expect(result).toEqual({ status: 1, output: expect.stringContaining("no-restricted-imports") });
});

test("a cycle within a folder is refused", () => {
  const result = checkImports({
    "src/model/a.ts": `import { b } from "./b.ts"; export const a = () => b;`,
    "src/model/b.ts": `import { a } from "./a.ts"; export const b = () => a;`,
  });
  expect(result).toEqual({ status: 1, output: expect.stringContaining("no-cycle") });
});

test("a new folder must be given a place", () => {
  const result = checkImports({ "src/helpers/text.ts": "export {};" });
  expect(result).toEqual({ status: 1, output: expect.stringContaining("src/helpers") });
});
