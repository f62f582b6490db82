import { createHash, type Hash } from "node:crypto";
import type { BigIntStats } from "node:fs";
import type { Mark } from "./position.ts";

export function newHash(): Hash {
  return createHash("sha256");
}

export function digestOf(hash: Hash): string {
  return hash.digest().toString("base64url", 0, 15);
}

export function shortDigest(text: string): string {
  return digestOf(newHash().update(text)).slice(0, 12);
}

/** Changes with any write: a program can set the modified time back, but not the changed time. */
export function stampOf({ size, mtimeNs, ctimeNs, ino }: BigIntStats): string {
  return shortDigest(`${size} ${mtimeNs} ${ctimeNs} ${ino}`);
}

/** Empty if the file is so fresh that another write could fall in the same tick of its clock. */
export function lastingStampOf(stats: BigIntStats): string {
  const tickMs = stats.ctimeNs % 10_000_000n === 0n ? 2000 : 20;
  return Date.now() - Number(stats.ctimeMs) > tickMs ? stampOf(stats) : "";
}

/** Whether the text starts with what the mark was made from. */
export async function startsWith(text: AsyncIterable<string>, mark: Mark): Promise<boolean> {
  const hash = newHash();
  let left = mark.length;
  for await (const piece of text) {
    hash.update(piece.slice(0, left));
    left -= piece.length;
    if (left <= 0) break;
  }
  return digestOf(hash) === mark.digest;
}
