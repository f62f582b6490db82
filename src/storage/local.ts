import { randomUUID } from "node:crypto";
import {
  copyFile,
  link,
  mkdir,
  readdir,
  readFile,
  rename,
  rm,
  stat,
  utimes,
  writeFile,
} from "node:fs/promises";
import { dirname, join } from "node:path";
import { ifPresent, syncPath } from "../engine/durable.ts";
import { hasCode } from "../model/errors.ts";
import { inParallel } from "./parallel.ts";
import type { Storage, StoredFile } from "./storage.ts";

const PARALLEL_CALLS = 8;

/** Copies only where the file system cannot link. */
export async function linkOrCopy(from: string, to: string): Promise<void> {
  try {
    await link(from, to);
  } catch (error) {
    if (!hasCode(error, "EXDEV", "EPERM", "ENOTSUP", "EMLINK")) throw error;
    await copyFile(from, to);
  }
}

/** Makes a file appear whole and durably, with the folders that lead to it. */
async function place(path: string, fill: (draft: string) => Promise<void>): Promise<void> {
  const folder = dirname(path);
  const firstCreated = await mkdir(folder, { recursive: true });
  const draft = join(folder, `.${randomUUID()}.draft`);
  try {
    await fill(draft);
    await syncPath(draft);
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
  const top = firstCreated === undefined ? folder : dirname(firstCreated);
  for (let each = folder; ; each = dirname(each)) {
    await syncPath(each);
    if (each.length <= top.length) return;
  }
}

export class LocalStorage implements Storage {
  read(location: string): Promise<Buffer | undefined> {
    return ifPresent(readFile(location));
  }

  write(location: string, content: Buffer): Promise<void> {
    return place(location, (draft) => writeFile(draft, content));
  }

  upload(location: string, path: string): Promise<void> {
    return place(location, async (draft) => {
      await linkOrCopy(path, draft);
      // A link keeps the time of a file that was staged long ago, and would pass for an old orphan.
      const now = new Date();
      await utimes(draft, now, now);
    });
  }

  localPaths(locations: string[]): Promise<string[]> {
    return Promise.resolve(locations);
  }

  async *list(folder: string): AsyncIterable<StoredFile> {
    for (const entry of (await ifPresent(readdir(folder, { withFileTypes: true }))) ?? []) {
      const location = join(folder, entry.name);
      if (entry.isDirectory()) yield* this.list(location);
      const stats = entry.isFile() ? await ifPresent(stat(location)) : undefined;
      if (stats) yield { location, bytes: stats.size, modifiedAt: stats.mtime };
    }
  }

  async remove(locations: string[]): Promise<void> {
    await inParallel(locations, PARALLEL_CALLS, (location) => rm(location, { force: true }));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return Promise.resolve();
  }
}
