import { spawnSync } from "node:child_process";
import { closeSync, existsSync, openSync, readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { BIN, createProject } from "../support/project.ts";
import { createShop } from "./shop.ts";

const COMMANDS = "demo init copy run check discover query loads events state clear".split(" ");

describe("help", () => {
  test.each(COMMANDS)("%s has examples and a section in the docs", async (command) => {
    const { code, stdout } = await createProject().cli([command, "--help"]);
    expect(code).toBe(0);
    expect(stdout).toContain(`Examples:\n  rowprint ${command}`);
    const docs = readFileSync(new URL("../../docs/cli.md", import.meta.url), "utf8");
    expect(docs).toContain(`\n## ${command}\n`);
    for (const [option] of stdout.matchAll(/(?<=^ {2})--[\w-]+/gm)) expect(docs).toContain(option);
  });

  test("--version prints the package's version, as JSON too", async () => {
    const { version } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url)));
    const project = createProject();
    expect((await project.cli(["--version"])).stdout).toBe(`${version}\n`);
    expect((await project.json(["--version"])).json).toEqual({ version });
  });

  test("no command is wrong usage, and lists the commands", async () => {
    const { code, stdout, stderr } = await createProject().cli([]);
    expect({ code, stdout }).toEqual({ code: 2, stdout: "" });
    for (const command of COMMANDS) expect(stderr).toContain(`\n  ${command} `);
  });
});

describe("start-up", () => {
  async function packagesImportedBy(args) {
    const project = createProject({
      "register.mjs": `import { createRequire, register } from "node:module";
        import fs from "node:fs";
        import { pathToFileURL } from "node:url";
        import vm from "node:vm";
        register("./hooks.mjs", import.meta.url);
        const note = (path) => fs.appendFileSync("imports.txt", pathToFileURL(path) + "\\n");
        vm.Script = class extends vm.Script {
          constructor(source, options) {
            super(source, options);
            note(options.filename);
          }
        };
        process.on("exit", () => Object.keys(createRequire(import.meta.url).cache).forEach(note));`,
      "hooks.mjs": `import { appendFileSync } from "node:fs";
        export async function load(url, context, next) {
          appendFileSync("imports.txt", url + "\\n");
          return next(url, context);
        }`,
    });
    const NODE_OPTIONS = `--import ${pathToFileURL(project.path("register.mjs")).href}`;
    expect((await project.cli(args, { NODE_OPTIONS })).code).toBe(0);
    const urls = readFileSync(project.path("imports.txt"), "utf8").trim().split("\n");
    // The bundle names the origin of each of its parts in a comment.
    const origins = urls
      .filter((url) => url.startsWith("file:"))
      .flatMap((url) => [
        url,
        ...(readFileSync(new URL(url), "utf8").match(/^\/\/ node_modules.*/gm) ?? []),
      ]);
    return [
      ...new Set(
        origins.flatMap((origin) => /node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(origin)?.[1] ?? []),
      ),
    ];
  }

  test.each(["--help", "init"])("%s imports no package but commander", async (arg) => {
    expect(await packagesImportedBy([arg])).toEqual(["commander"]);
  });

  test("loads imports no database driver", async () => {
    const packages = await packagesImportedBy(["loads"]);
    expect(packages).toContain("kysely");
    expect(packages).not.toContain("@duckdb/node-api");
    expect(packages).not.toContain("pg");
  });
});

describe("failures", () => {
  test.each([
    [["lods"], /Did you mean loads/],
    [["loads", "--sinc", "2h"], /Did you mean --since/],
    [["loads", "--since", "2030-02-30"], /Give a date/],
    [["loads", "--status", "done"], /committed/],
    [["query", "shop.yaml"], /sql/],
    [["loads", "--project"], /--project/],
  ])("%j is wrong usage, with one JSON document", async (args, advice) => {
    const { code, json } = await createProject().json(args);
    expect(code).toBe(2);
    expect(json).toEqual({
      error: { code: "usage", message: expect.any(String), hint: expect.any(String) },
    });
    expect(`${json.error.message} ${json.error.hint}`).toMatch(advice);
  });

  test.each([
    [["--json", "run"], "usage"],
    [["--project", ".", "copy", "--json", "a.csv"], "usage"],
    [["run", "--json", "wrong.yaml"], "manifest"],
  ])("%j keeps the shape of a run", async (args, errorCode) => {
    const { code, stdout } = await createProject({ "wrong.yaml": "sorce: {}\n" }).cli(args);
    expect(code).toBe(2);
    expect(JSON.parse(stdout)).toMatchObject({
      status: "failed",
      loads: [],
      error: { code: errorCode },
    });
  });

  test("a stack trace appears only under ROWPRINT_DEBUG", async () => {
    const project = createProject();
    const quiet = await project.cli(["run", "missing.yaml"]);
    expect(quiet).toMatchObject({ code: 2, stdout: "" });
    expect(quiet.stderr).toMatch(/^error: .*missing\.yaml/);
    expect(quiet.stderr).not.toMatch(/^\s+at /m);
    const debug = await project.cli(["run", "missing.yaml"], { ROWPRINT_DEBUG: "1" });
    expect(debug.stderr).toMatch(/^\s+at /m);
  });

  const url = (password) => `postgres://app:${password}@127.0.0.1:1/shop`;
  test.each([
    [[url("hunter2")]],
    [[url("hunter2 and/more")]],
    [["run", url("hunter2")]],
    [["loads", `--url=${url("hunter2")}`]],
    [["loads", "--since", "host=127.0.0.1 password=hunter2"]],
    [["copy", "orders.csv", `no${url("hunter2")}`]],
    [["discover", "nosuch://app:hunter2@127.0.0.1:1/shop"]],
  ])("%j does not echo the password", async (args) => {
    const { code, stdout, stderr } = await createProject().json(args, { ROWPRINT_DEBUG: "1" });
    expect(code).toBe(2);
    expect(stdout + stderr).not.toContain("hunter2");
  });

  test("control characters in an argument are shown as escapes", async () => {
    const { stderr } = await createProject().cli(["\x1b[2Jrun"]);
    expect(stderr).toContain("\\u001b[2Jrun");
    expect(stderr).not.toContain("\x1b");
  });

  test.runIf(existsSync("/dev/full"))("output that cannot be written is a failure", () => {
    const full = openSync("/dev/full", "w");
    const { status, stderr } = spawnSync(process.execPath, [BIN, "--version"], {
      stdio: ["ignore", full, "pipe"],
      encoding: "utf8",
    });
    closeSync(full);
    expect(status).toBe(1);
    expect(stderr).toMatch(/^error: Cannot write to standard output: ENOSPC/);
  });
});

test("--project works before and after the command, and wins over the environment", async () => {
  const shop = createShop({ "other/rowprint.yaml": {} });
  await shop.cli(["--project", "other", "run", "shop.yaml"]);
  expect((await shop.json(["loads", "--project", "other"])).json).toHaveLength(2);
  expect((await shop.json(["loads"])).json).toEqual([]);
});
