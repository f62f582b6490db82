import { readdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { z } from "zod";
import { listFolder } from "../../engine/durable.ts";
import { shownPath } from "../../manifest/text-file.ts";
import { RowprintError } from "../../model/errors.ts";
import { distinctBy, groupBy } from "../../model/lists.ts";
import { JSON_FORMAT, readDltFile, YAML_FORMAT } from "./files.ts";

const OWN_TABLES = new Set(["_dlt_loads", "_dlt_version", "_dlt_pipeline_state"]);
const SCHEMA_FILE = /^([^.].*)\.schema\.(json|ya?ml)$/;

export interface DltColumn {
  name: string;
  /** As in SQL. Absent for a hint that no value has made a column yet. */
  type: string | undefined;
  description: string | undefined;
  isKey: boolean;
}

export interface DltTable {
  name: string;
  schema: string;
  /** A child has its root's, and may not repeat it. */
  disposition: string | undefined;
  parent: string | undefined;
  resource: string | undefined;
  description: string | undefined;
  columns: DltColumn[];
}

export interface DltPipeline {
  name: string;
  folder: string;
  /** `name` is that of its section in dlt's settings. */
  destination: { type: string; name: string | undefined } | undefined;
  /** As the pipeline's code gave it. */
  datasetName: string;
  /** The schema or folder that dlt makes of that. */
  storedDataset: string;
  /** Where it last ran: the folder of its settings, and that at which relative paths start. */
  settingsFolder: string | undefined;
  localFolder: string | undefined;
  schemas: string[];
  tables: DltTable[];
}

const optional = <T extends z.ZodType>(shape: T) =>
  shape.nullish().transform((value) => value ?? undefined);
const text = optional(z.string());

/** A record would lose a name such as `__proto__`. */
const byName = <T extends z.ZodType>(shape: T) =>
  z.preprocess(
    (value) =>
      value instanceof Object && !Array.isArray(value)
        ? new Map(Object.entries(value).filter(([, member]) => member !== null))
        : (value ?? new Map()),
    z.map(z.string(), shape),
  );

const State = z.object({
  dataset_name: text,
  destination_type: text,
  destination_name: text,
  schema_names: optional(z.array(z.string())),
  _local: optional(
    z.object({
      initial_cwd: text,
      last_run_context: optional(z.object({ settings_dir: text, local_dir: text })),
    }),
  ),
});

const Column = z.object({
  data_type: text,
  precision: optional(z.int()),
  scale: optional(z.int()),
  timezone: optional(z.boolean()),
  primary_key: optional(z.boolean()),
  description: text,
});

const Schema = z.object({
  name: text,
  normalizers: optional(z.object({ names: text })),
  tables: z
    .custom((value) => value instanceof Object)
    .pipe(
      byName(
        z.object({
          write_disposition: text,
          parent: text,
          resource: text,
          description: text,
          columns: byName(Column),
        }),
      ),
    ),
});

const SQL_TYPES = new Map([
  ["bool", "boolean"],
  ["binary", "blob"],
  ["complex", "json"],
  ["wei", "decimal"],
]);

function typeOf({ data_type: type, precision, scale = 0, timezone }: z.infer<typeof Column>) {
  if (type === "timestamp") return timezone === false ? type : "timestamptz";
  if (type === "decimal" && precision) return `decimal(${precision},${scale})`;
  return type && (SQL_TYPES.get(type) ?? type);
}

const SIGNS = new Map([
  ["+", "x"],
  ["*", "x"],
  ["@", "a"],
  ["|", "l"],
]);

/** What dlt's default naming convention makes of a name. */
function inSnakeCase(name: string): string {
  return name
    .trim()
    .replaceAll(/\W/g, (sign) => SIGNS.get(sign) ?? " ")
    .replaceAll(/ +/g, "_")
    .replaceAll(/([^_])([A-Z][a-z]+)/g, "$1_$2")
    .replaceAll(/([a-z\d])([A-Z])/g, "$1_$2")
    .toLowerCase()
    .replace(/^\d/, "_$&")
    .replace(/_+$/, (end) => "x".repeat(end.length))
    .replaceAll(/_+/g, "_");
}

async function readSchemas(folder: string, listed: string[], signal: AbortSignal) {
  const files = (await listFolder(folder)).toSorted().flatMap((file) => {
    const [, name, extension] = SCHEMA_FILE.exec(file) ?? [];
    return name ? { file, name, format: extension === "json" ? JSON_FORMAT : YAML_FORMAT } : [];
  });
  const missing = listed.find((name) => !files.some((it) => it.name === name));
  if (missing !== undefined)
    throw new RowprintError(
      "bad_data",
      `${shownPath(folder)} lacks the schema ${missing}, which state.json lists`,
    );
  const schemas = [];
  for (const { file, name, format } of distinctBy(files, (it) => it.name)) {
    const schema = await readDltFile(join(folder, file), format, Schema, signal);
    schemas.push({ ...schema, name: schema.name ?? name });
  }
  return schemas;
}

function tablesOf({ name: schema, tables }: z.infer<typeof Schema> & { name: string }): DltTable[] {
  return [...tables]
    .filter(([name]) => !OWN_TABLES.has(name))
    .map(([name, table]) => ({
      name,
      schema,
      disposition: table.write_disposition,
      parent: table.parent,
      resource: table.resource,
      description: table.description,
      columns: [...table.columns].map(([column, hints]) => ({
        name: column,
        type: typeOf(hints),
        description: hints.description,
        isKey: hints.primary_key ?? false,
      })),
    }));
}

/** A pipeline's schemas share one dataset, and so a table of one name. */
function merged(tables: DltTable[]): DltTable[] {
  return [...groupBy(tables, ({ name }) => name).values()].flatMap((same) => {
    const columns = distinctBy(
      same.flatMap((it) => it.columns),
      ({ name }) => name,
    );
    return same.slice(-1).map((last) => ({ ...last, columns }));
  });
}

/** All of it or nothing: half a pipeline would pass for one that has lost tables. */
export async function readPipeline(folder: string, signal: AbortSignal): Promise<DltPipeline> {
  const statePath = join(folder, "state.json");
  const state = (await readdir(folder)).includes("state.json")
    ? await readDltFile(statePath, JSON_FORMAT, State, signal)
    : State.parse({});
  const schemas = await readSchemas(join(folder, "schemas"), state.schema_names ?? [], signal);
  const { dataset_name: datasetName = "", destination_name: name, _local: local } = state;
  const type = (state.destination_type || name)?.split(".").at(-1);
  const naming = schemas[0]?.normalizers?.names ?? "snake_case";
  return {
    name: basename(folder),
    folder,
    destination: type ? { type, name } : undefined,
    datasetName,
    storedDataset: /(^|\.)snake_case$/.test(naming) ? inSnakeCase(datasetName) : datasetName,
    settingsFolder: local?.last_run_context?.settings_dir,
    localFolder: local?.last_run_context?.local_dir ?? local?.initial_cwd,
    schemas: schemas.map((schema) => schema.name),
    tables: merged(schemas.flatMap(tablesOf)),
  };
}

const ADDED_COLUMNS = [
  "_dlt_id",
  "_dlt_load_id",
  "_dlt_parent_id",
  "_dlt_list_idx",
  "_dlt_root_id",
];

export const isAddedByDlt = ({ name }: DltColumn) => ADDED_COLUMNS.includes(name);
