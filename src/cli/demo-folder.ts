import { readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { RowprintError } from "../model/errors.ts";
import { sha256 } from "../model/ids.ts";
import { isTaken, type Template, writeTemplate } from "./templates.ts";

/** Lists what the demo wrote, a line for each file: its SHA-256, two spaces and its path. */
const RECEIPT = ".rowprint-demo";

/** What running the demo creates. It is the demo's own only beside a receipt. */
const OUTPUTS = ["warehouse.duckdb", ".rowprint"];

/**
 * Makes way for the demo's files by removing those of an earlier demo. Changes nothing if any of
 * them is someone else's, or has been edited.
 */
export function claimDemoFolder(folder: string, files: Template): void {
  const receipt = readReceipt(folder);
  const names = [...new Set([...files.keys(), ...(receipt?.keys() ?? OUTPUTS)])];
  const present = names.filter((name) => isTaken(join(folder, name)));
  const foreign = present.find((name) => {
    const text = readText(join(folder, name));
    return text === undefined || sha256(text) !== receipt?.get(name);
  });
  if (foreign) {
    const reason = receipt?.has(foreign) ? "has been edited" : "is not the demo's";
    throw new RowprintError("usage", `${join(folder, foreign)} ${reason}, so it is left alone`, {
      hint: "Give the demo a new folder: rowprint demo DIR",
    });
  }

  if (receipt) for (const name of [...present, RECEIPT]) rmSync(join(folder, name));
  const lines = [...files].map(([name, text]) => `${sha256(text)}  ${name}\n`);
  writeTemplate(new Map([[RECEIPT, lines.join("")]]), folder);
}

function readReceipt(folder: string): Map<string, string> | undefined {
  const entries = readText(join(folder, RECEIPT))?.matchAll(/^(\w{64}) {2}(?!.*\.\.)(.+)$/gm);
  return entries && new Map([...entries].map(([, hash = "", name = ""]) => [name, hash]));
}

function readText(path: string): string | undefined {
  const isFile = isTaken(path) && statSync(path, { throwIfNoEntry: false })?.isFile();
  return isFile ? readFileSync(path, "utf8") : undefined;
}
