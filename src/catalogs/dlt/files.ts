import type { z } from "zod";
import { formatPath } from "../../manifest/entry.ts";
import { shownPath } from "../../manifest/text-file.ts";
import { messageOf, RowprintError } from "../../model/errors.ts";
import { readText } from "../text-input.ts";

const LIMIT = { mebibytes: 64, split: "" };

/** One of dlt's files. An error never quotes it, since state and settings hold secrets. */
export async function readDltFile<T>(
  path: string,
  format: { name: string; parse: (text: string) => unknown },
  shape: z.ZodType<T>,
  signal: AbortSignal,
): Promise<T> {
  const text = await readText(path, LIMIT, signal);
  let value: unknown;
  try {
    value = await format.parse(text);
  } catch (cause) {
    const line = /at line (\d+)/.exec(messageOf(cause))?.[0];
    const problem = text.trim() === "" ? "is empty" : `is not valid ${format.name}`;
    throw new RowprintError("bad_data", [shownPath(path), problem, line].filter(Boolean).join(" "));
  }
  const { data, error } = shape.safeParse(value);
  if (!error) return data;
  const steps = error.issues[0]?.path.filter((step) => typeof step !== "symbol") ?? [];
  const place = steps.length > 0 ? ` at ${formatPath(steps)}` : "";
  throw new RowprintError("bad_data", `${shownPath(path)} is not as dlt writes it${place}`);
}

export const JSON_FORMAT = { name: "JSON", parse: (text: string): unknown => JSON.parse(text) };

export const YAML_FORMAT = {
  name: "YAML",
  parse: async (text: string): Promise<unknown> =>
    (await import("yaml")).parse(text, { logLevel: "error", merge: true }),
};

export const TOML_FORMAT = {
  name: "TOML",
  parse: async (text: string): Promise<unknown> =>
    (await import("smol-toml")).parse(text, { integersAsBigInt: "asNeeded" }),
};
