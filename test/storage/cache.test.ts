import { existsSync, readdirSync, readFileSync, statSync, utimesSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { FileCache } from "../../src/storage/cache.ts";
import { createProject } from "../support/project.ts";

/** A cache of 1 MB, which holds two of the files that `get` fetches. */
function smallCache() {
  const project = createProject();
  vi.stubEnv("ROWPRINT_CACHE_DIR", project.root);
  vi.stubEnv("ROWPRINT_CACHE_MB", "1");
  onTestFinished(() => void vi.unstubAllEnvs());
  const fetched = [];
  const get = (cache, key) =>
    cache.get(key, (path) => {
      fetched.push(key);
      return writeFile(path, key.repeat(400_000));
    });
  return { ...project, fetched, get };
}

const makeOld = (path) => utimesSync(path, 1, 1);

test("a file is fetched once, and the least recently used goes first", async () => {
  const { fetched, get, path } = smallCache();
  for (const key of ["a", "b", "a", "c", "a", "b"]) {
    await using cache = new FileCache();
    const file = await get(cache, key);
    if (key === "b") makeOld(file);
  }
  expect(fetched).toEqual(["a", "b", "c", "b"]);
  expect(readdirSync(path("s3/files"))).toHaveLength(2);
  expect(readdirSync(path("s3/leases"))).toEqual([]);
  expect(statSync(path("s3")).mode & 0o777).toBe(0o700);
});

test("a file in use outlasts its eviction, and a dead process's lease is cleared", async () => {
  const { get, path, write } = smallCache();
  await using reader = new FileCache();
  const held = await get(reader, "a");
  write("s3/leases/dead/file", "");
  for (const each of [held, dirname(held), path("s3/leases/dead")]) makeOld(each);
  {
    await using other = new FileCache();
    for (const key of ["b", "c", "d"]) await get(other, key);
  }
  expect(statSync(held).nlink).toBe(1);
  expect(readFileSync(held, "utf8")).toBe("a".repeat(400_000));
  expect(existsSync(path("s3/leases/dead"))).toBe(false);
});

test("a broken fetch leaves no file, and an unusable folder is explained", async () => {
  const { get, path, write } = smallCache();
  await using cache = new FileCache();
  const broken = (to) => writeFile(to, "half").then(() => Promise.reject(new Error("cut")));
  await expect(cache.get("a", broken)).rejects.toThrow("cut");
  expect(readFileSync(await get(cache, "a"), "utf8")).toHaveLength(400_000);

  write("plain", "");
  vi.stubEnv("ROWPRINT_CACHE_DIR", path("plain"));
  await expect(get(new FileCache(), "a")).rejects.toMatchObject({
    hint: expect.stringContaining("ROWPRINT_CACHE_DIR"),
  });
});
