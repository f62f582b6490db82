import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { shownPath } from "../../manifest/text-file.ts";
import { countOf } from "../../model/counts.ts";
import { hasCode, messageOf, RowprintError } from "../../model/errors.ts";
import { inParallel } from "../../storage/parallel.ts";
import type { ImportContext } from "../stated-jobs.ts";
import { type DltPipeline, readPipeline } from "./pipeline.ts";

export const DEFAULT_FOLDER = "~/.dlt/pipelines";
const PARALLEL_PIPELINES = 8;
/** A folder with either is a pipeline. */
const MARKERS = ["schemas", "state.json"];

export interface DltFolder {
  pipelines: DltPipeline[];
  /** The names of those that are there, but were not wanted or could not be read. */
  filtered: string[];
  unreadable: string[];
}

export const withHome = (path: string) => path.replace(/^~(?=$|\/)/, () => homedir());

const isPipeline = (folder: string) => MARKERS.some((name) => existsSync(join(folder, name)));

/** A folder that cannot be entered may be a pipeline, and must not pass for one that has gone. */
async function mayBePipeline(folder: string): Promise<boolean> {
  try {
    return (await readdir(folder)).some((name) => MARKERS.includes(name));
  } catch (error) {
    return !hasCode(error, "ENOTDIR");
  }
}

/** In order. Fails, with the code `source`, if the folder cannot be listed. */
async function pipelineNames(folder: string): Promise<string[]> {
  const entries = await readdir(folder).catch((cause: unknown) => {
    const problem = hasCode(cause, "ENOENT")
      ? "does not exist"
      : hasCode(cause, "ENOTDIR")
        ? "is not a folder"
        : `cannot be listed: ${messageOf(cause)}`;
    throw new RowprintError("source", `The dlt pipelines folder ${shownPath(folder)} ${problem}`, {
      hint: "dlt makes it on its first run: ~/.dlt/pipelines, or /var/dlt/pipelines for root. `dlt pipeline NAME info` shows it.",
      cause,
    });
  });
  const names = entries.filter((name) => !name.startsWith(".")).toSorted();
  const found = await inParallel(names, PARALLEL_PIPELINES, (it) =>
    mayBePipeline(join(folder, it)),
  );
  return names.filter((_, at) => found[at]);
}

function whyEmpty(folder: string, filtered: string[]): string {
  const shown = shownPath(folder);
  if (filtered.length > 0)
    return `pipeline_pattern leaves out all ${countOf(filtered.length, "pipeline")} in ${shown}, such as ${filtered[0]}. A pattern must match from a name's start.`;
  if (isPipeline(folder))
    return `${shown} is the folder of one pipeline. Give the one above it, ${shownPath(dirname(resolve(folder)))}.`;
  if (existsSync(join(folder, "pipelines")))
    return `${shown} holds no dlt pipeline. Give ${shownPath(join(folder, "pipelines"))}.`;
  return `${shown} holds no dlt pipeline: none of its folders has state.json or schemas.`;
}

/** A pipeline that cannot be read is a warning. */
export async function readFolder(
  folder: string,
  isWanted: (name: string) => boolean,
  { signal, warn }: ImportContext,
): Promise<DltFolder> {
  const names = await pipelineNames(folder);
  const [wanted, filtered] = [names.filter(isWanted), names.filter((name) => !isWanted(name))];
  if (wanted.length === 0) warn(whyEmpty(folder, filtered));
  const results = await inParallel(wanted, PARALLEL_PIPELINES, (name) =>
    readPipeline(join(folder, name), signal).catch((error: unknown) => {
      signal.throwIfAborted();
      return { name, problem: messageOf(error).replace(/\.$/, "") };
    }),
  );
  const read: DltFolder = { pipelines: [], filtered, unreadable: [] };
  for (const result of results) {
    if ("problem" in result) {
      read.unreadable.push(result.name);
      warn(
        `The pipeline ${result.name} is left as it was, since ${result.problem}. Run it again with dlt, or mend its folder.`,
      );
    } else read.pipelines.push(result);
  }
  return read;
}
