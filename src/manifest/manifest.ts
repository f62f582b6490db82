import { z } from "zod";
import { nearest } from "../model/spelling.ts";
import type { Reading } from "./endpoint.ts";
import { type Entry, find, isNull, type MapEntry, without } from "./entry.ts";
import type { Connectors, Pipeline, Project } from "./pipeline.ts";
import { problemAt, Problems } from "./problems.ts";
import { PROJECT_FILE } from "./project.ts";
import { batchSchema, singleSchema, writtenSchemas } from "./schema.ts";
import { manifestHash, secretsOf } from "./secrets.ts";
import { readTable } from "./tables.ts";
import { validate, withoutExtensions } from "./validate.ts";
import { fillVariables } from "./variables.ts";

/** Sources and sinks are checked later, once their defaults and connections are merged in. */
const UNMERGED = { source: z.looseObject({}), sink: z.looseObject({}) };

const PROJECT_KEYS = ["connections", "openlineage", "glossary", "consumers", "mappings"];

function isBatch(manifest: MapEntry): boolean {
  const keys = [...manifest.members.keys()];
  if (keys.includes("tables") || keys.includes("defaults")) return true;
  return !keys.includes("source") && keys.some((key) => nearest(key, ["tables", "defaults"]));
}

function tableEntries(manifest: MapEntry): MapEntry[] {
  if (!isBatch(manifest)) return [manifest];
  const tables = find(manifest, "tables");
  return tables?.kind === "list" ? tables.items.filter((table) => table.kind === "map") : [];
}

/** Checks a parsed manifest, and fills in its variables, connections and defaults. */
export function readManifest(
  parsed: Entry,
  context: { project: Project; folder: string; defaultName: string },
  connectors: Connectors,
): Pipeline {
  const { project, folder, defaultName } = context;
  const manifest = withoutExtensions(fillVariables(parsed, project.env));
  if (manifest.kind !== "map") {
    const fault = isNull(manifest) ? "is empty" : "is not a map of keys";
    throw problemAt(manifest.place, `${fault}. A manifest has "source" and "sink", or "tables".`);
  }

  const problems = new Problems();
  const form = isBatch(manifest) ? "batch" : "single";
  const fileSchema = writtenSchemas(connectors)[form];
  const isObject = !manifest.place.position;
  const reading: Reading = { problems, fileSchema, connectors, project, folder, isObject };
  for (const key of PROJECT_KEYS) {
    const entry = manifest.members.get(key);
    if (entry) problems.add(entry.place, `belongs in the project's ${PROJECT_FILE}.`);
  }
  const frame = without(manifest, PROJECT_KEYS);
  const header =
    form === "batch"
      ? validate(frame, batchSchema(UNMERGED), reading)
      : validate(frame, singleSchema(UNMERGED), reading);
  const defaults = find(manifest, "defaults");
  const tables = tableEntries(manifest).flatMap((it) => readTable(it, defaults, reading) ?? []);

  problems.throwIfAny();
  const name = header?.name ?? defaultName;
  return {
    name,
    namespace: header?.namespace ?? name,
    owner: header?.owner,
    schedule: header?.schedule,
    documentationUrl: header?.documentation_url,
    hash: manifestHash(parsed, connectors),
    secrets: secretsOf(manifest, project, connectors),
    tables,
  };
}
