import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { openStorage } from "../../src/storage/open.ts";
import { createProject } from "../support/project.ts";
import { s3Prefix, tableBucket } from "../support/s3.ts";

async function listed(storage, folder) {
  const found = {};
  for await (const { location, bytes } of storage.list(folder))
    found[location.slice(folder.length + 1)] = bytes;
  return found;
}

describe.each([
  { name: "local disk", folder: () => createProject().path("new") },
  { name: "S3", folder: () => s3Prefix().url },
  { name: "S3, spelt s3a://", folder: () => s3Prefix().url.replace("s3:", "s3a:") },
])("$name", ({ folder }) => {
  test("writes, reads, lists and removes", async () => {
    const root = folder();
    await using storage = await openStorage(root);
    const odd = "a/b c+d%2F&é#?.txt";
    expect(await listed(storage, root)).toEqual({});
    expect(await storage.read(`${root}/${odd}`)).toBeUndefined();

    await storage.write(`${root}/${odd}`, Buffer.from("old"));
    await storage.write(`${root}/${odd}`, Buffer.from("newer"));
    await storage.write(`${root}/a/empty`, Buffer.alloc(0));
    await storage.write(`${root}/ab`, Buffer.from("x"));
    expect(String(await storage.read(`${root}/${odd}`))).toBe("newer");
    expect(await storage.read(`${root}/a/empty`)).toHaveLength(0);
    expect(await listed(storage, `${root}/a`)).toEqual({ [odd.slice(2)]: 5, empty: 0 });

    await storage.remove([`${root}/${odd}`, `${root}/a/empty`, `${root}/absent`]);
    expect(await listed(storage, root)).toEqual({ ab: 1 });
  });

  test("uploads files, and gives local paths in order", async () => {
    const root = folder();
    const large = randomBytes(9 * 2 ** 20);
    const project = createProject({ large, small: "small" });
    await using storage = await openStorage(root);
    await storage.upload(`${root}/x/large`, project.path("large"));
    await storage.upload(`${root}/x/small`, project.path("small"));
    await storage.write(`${root}/x/written`, Buffer.from("written"));

    expect(large.equals(await storage.read(`${root}/x/large`))).toBe(true);
    const names = ["written", "small", "written"];
    const paths = await storage.localPaths(names.map((name) => `${root}/x/${name}`));
    expect(paths.map((path) => readFileSync(path, "utf8"))).toEqual(names);
  });
});

test("a table bucket takes Iceberg's files, and has a catalog", async () => {
  const lake = await tableBucket();
  const created = await fetch(`${lake.catalog}/v1/${lake.bucket}/namespaces`, {
    method: "POST",
    body: JSON.stringify({ namespace: ["raw"] }),
  });
  expect(await created.json()).toMatchObject({ namespace: ["raw"] });
  await using storage = await openStorage(lake.url);
  await storage.write(`${lake.url}/raw/t/data/a.parquet`, Buffer.from("x"));
  expect(await lake.list("raw/t/")).toEqual(["raw/t/data/a.parquet"]);
});
