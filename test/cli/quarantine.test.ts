import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { file, loading, SINKS } from "../support/sinks.ts";

async function withRejects() {
  const p = loading(SINKS[0], { "=a.jsonl": '{"n":1}\n{"n":"x","big":12345678901234567890.10}\n' });
  p.write("m.json", p.manifest(file("=a.jsonl"), {}, { columns: { n: { type: "integer" } } }));
  return { p, run: await p.cli(["run", "m.json"]) };
}

test("the run succeeds, and its summary gives the count and a command that shows the rows", async () => {
  const { p, run } = await withRejects();
  expect(run).toMatchObject({ code: 0, stdout: expect.stringContaining("quarantined") });
  const [, command] = /1 row rejected.*rowprint (.*)/.exec(run.stderr);
  expect((await p.cli(command.split(" "))).stdout).toMatch(/=a\.jsonl:2.*does not fit.*"n":"x"/s);
  expect((await p.json(["quarantine", "list"])).json).toMatchObject([
    {
      load_id: command.split(" ").at(-1),
      table: "main.t",
      column: "n",
      reason: expect.any(String),
      record: { n: "x" },
    },
  ]);
  expect((await p.json(["quarantine", "list", "--table", "other"])).json).toEqual([]);
});

test("export keeps every digit, and gives a spreadsheet no formula", async () => {
  const { p } = await withRejects();
  expect((await p.cli(["quarantine", "export"])).stdout).toContain(
    '"big":12345678901234567890.10}',
  );
  await p.cli(["quarantine", "export", "--out", "bad.csv"]);
  expect(readFileSync(p.path("bad.csv"), "utf8")).toContain(`"'=a.jsonl",2`);
});

test("purge asks first", async () => {
  const { p } = await withRejects();
  expect(await p.cli(["quarantine", "purge"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--yes"),
  });
  expect((await p.json(["quarantine", "purge", "--yes"])).json).toEqual({ purged: 1 });
  expect(await p.cli(["quarantine", "replay", "m.json"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Nothing to do"),
  });
});

test("clear takes the table's entries with it", async () => {
  const { p } = await withRejects();
  await p.cli(["clear", "m.json", "--yes"]);
  expect(await p.quarantine()).toEqual([]);
});
