import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { readWithDuckDb } from "./project.ts";
import { s3Prefix } from "./s3.ts";

const prefixes = new Map();

/** The prefix that `prepare` gave this project; the sink's path is its folder `out`. */
export const prefixOf = (project) => prefixes.get(project.root);

const folderOf = (table) => `out/${table.replace(".", "/")}/`;

/** Copies what a glob of the table matches, and gives the copy's folder. */
export async function download(project, table) {
  const s3 = prefixOf(project);
  const folder = mkdtempSync(project.path(".download-"));
  const names = (await s3.list(folderOf(table))).filter((name) => name.endsWith(".parquet"));
  await Promise.all(
    names.map(async (name) => {
      const path = join(folder, name.slice(folderOf(table).length));
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, await s3.get(name));
    }),
  );
  return folder;
}

export const S3_SINK = {
  name: "parquet on S3",
  prepare(project) {
    const s3 = s3Prefix();
    prefixes.set(project.root, s3);
    onTestFinished(() => void prefixes.delete(project.root));
    for (const method of ["start", "cli", "json"]) {
      const plain = project[method];
      project[method] = (args, env = {}) => plain(args, { ...s3.env, ...env });
    }
    return { type: "parquet", path: `${s3.url}/out` };
  },
  read: async (project, table, sql) =>
    readWithDuckDb(`with t as (from '${await download(project, table)}/**/*.parquet') ${sql}`),
  has: async (project, table) => (await prefixOf(project).list(folderOf(table))).length > 0,
  async createForeign(project, table, query) {
    const path = project.path("theirs.parquet");
    await readWithDuckDb(`copy (${query}) to '${path}'`);
    await prefixOf(project).put(`${folderOf(table)}README`, "");
    await prefixOf(project).put(`${folderOf(table)}theirs.parquet`, readFileSync(path));
  },
};
