import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Dataset } from "../../model/dataset.ts";
import { databaseOf } from "../../sinks/duckdb/naming.ts";
import { namespaceOf, parseUrl, type Server } from "../../sources/postgres/url.ts";
import type { DltPipeline } from "./pipeline.ts";
import type { Lookup } from "./settings.ts";

/** Where a pipeline loads, as far as dlt's settings say. Its folder does not. */
export type Destination =
  | { kind: "duckdb"; path: string }
  | { kind: "postgres"; server: Server }
  | { kind: "filesystem"; root: Dataset }
  | { kind: "unknown"; reason: string };

export const OTHER_SYSTEM = "rowprint reads it only from DuckDB and PostgreSQL";
const NO_CREDENTIALS = "no credentials were found in dlt's secrets.toml or variables";

function duckDbOf(
  { name, folder, localFolder = ".", destination }: DltPipeline,
  setting: Lookup,
): Destination {
  const given = setting("credentials", "database") ?? setting("credentials");
  const usual = `${destination?.name ?? name}.duckdb`;
  const written = given?.replace(/^duckdb:\/\/\/([^?]*).*/s, "$1") ?? usual;
  if (/^(md:|:(memory|external):)/.test(written))
    return { kind: "unknown", reason: "its DuckDB database is not a file" };
  const path = written === ":pipeline:" ? resolve(folder, usual) : resolve(localFolder, written);
  // Code may name another file, so the usual one counts only if it is there.
  return given || existsSync(path)
    ? { kind: "duckdb", path }
    : {
        kind: "unknown",
        reason: `${NO_CREDENTIALS}, and its DuckDB file is not in the usual place`,
      };
}

function postgresOf(
  { localFolder = "." }: DltPipeline,
  setting: Lookup,
  env: NodeJS.ProcessEnv,
): Destination {
  const field = (key: string) => setting("credentials", key);
  const url = setting("credentials")?.replace(/^(\w+)\+\w+:/, "$1:");
  if (!url && !field("host")) return { kind: "unknown", reason: NO_CREDENTIALS };
  const parameters = Object.entries({
    host: field("host"),
    port: field("port"),
    dbname: field("database"),
    user: field("username"),
    password: field("password"),
    connect_timeout: field("connect_timeout"),
    sslmode: setting("credentials", "query", "sslmode"),
    sslrootcert: setting("credentials", "query", "sslrootcert"),
  }).flatMap(([key, value]) => (value ? `${key}=${encodeURIComponent(value)}` : []));
  const base = url ?? "postgres://";
  const whole = [base, parameters.join("&")].filter(Boolean).join(/\?\w+=/.test(base) ? "&" : "?");
  return { kind: "postgres", server: parseUrl(whole, localFolder, env) };
}

function filesystemOf({ localFolder = "." }: DltPipeline, setting: Lookup): Destination {
  const url = setting("bucket_url");
  if (!url) return { kind: "unknown", reason: OTHER_SYSTEM };
  const [, bucket, prefix = ""] = /^((?!file:)\w+:\/\/[^/]+)([^?]*)/.exec(url) ?? [];
  const root = bucket
    ? { namespace: bucket.replace(/(?<=\/\/)[^@]*:[^@]*@/, ""), name: prefix }
    : { namespace: "file", name: resolve(localFolder, url.replace(/^file:(\/\/)?/, "")) };
  return { kind: "filesystem", root };
}

/** Throws if the credentials are malformed. */
export function destinationOf(
  pipeline: DltPipeline,
  setting: Lookup,
  env: NodeJS.ProcessEnv,
): Destination {
  const type = pipeline.destination?.type;
  if (type === "duckdb") return duckDbOf(pipeline, setting);
  if (type === "postgres") return postgresOf(pipeline, setting, env);
  if (type === "filesystem") return filesystemOf(pipeline, setting);
  return { kind: "unknown", reason: OTHER_SYSTEM };
}

/** As rowprint's own loads would name the table. */
export function tableIn(
  destination: Destination,
  schema: string,
  table: string,
): Dataset | undefined {
  switch (destination.kind) {
    case "duckdb": {
      const { path } = destination;
      return {
        namespace: `duckdb://${path}`,
        name: `${databaseOf(path)}.${schema || "main"}.${table}`,
      };
    }
    case "postgres": {
      const { server } = destination;
      return {
        namespace: namespaceOf(server),
        name: `${server.database}.${schema || "public"}.${table}`,
      };
    }
    case "filesystem": {
      const { namespace, name } = destination.root;
      return { namespace, name: [name, schema, table].filter(Boolean).join("/") };
    }
    case "unknown":
      return undefined;
  }
}
