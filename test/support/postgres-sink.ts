import { createHash } from "node:crypto";
import { onTestFinished } from "vitest";
import { queryOnce } from "../../scripts/servers/postgres.mjs";
import { queryBlocking } from "./blocking-query.ts";
import { readWithDuckDb } from "./project.ts";
import { sharedServerUrl } from "./servers.ts";

const nameOf = ({ root }) => `sink_${createHash("md5").update(root).digest("hex")}`;

/** Each project has a database of its own. */
const urlOf = (project) =>
  Object.assign(new URL(sharedServerUrl("postgres")), { pathname: nameOf(project) }).href;

/** Blocks, so that setting up a test needs no `await`. */
export function createDatabaseOf(project) {
  const server = sharedServerUrl("postgres");
  queryBlocking(server, `create database ${nameOf(project)}`);
  onTestFinished(() => queryOnce(server, `drop database ${nameOf(project)} with (force)`));
  return urlOf(project);
}

const quoted = (name) => `"${name.replaceAll('"', '""')}"`;
const quotedTable = (table) => table.split(".").map(quoted).join(".");

/** How a column leaves the server as text, and how DuckDB takes that text back. */
function transfer({ name, type }, index) {
  const text = `(j->>${index})`;
  const value = quoted(name);
  const duckType = type.replace(/^(numeric|character.*\))$/, "text").replace("jsonb", "json");
  if (type === "bytea") return [`encode(${value}, 'hex')`, `from_hex(${text})`];
  if (type.endsWith("[]"))
    return [`to_json(${value}::text[])::text`, `${text}::json::text[]::${duckType}`];
  return [`${value}::text`, `${text}::${duckType}`];
}

async function read(project, table, sql) {
  const url = urlOf(project);
  const columns = await queryOnce(
    url,
    `select attname as name, format_type(atttypid, atttypmod) as type from pg_attribute
     where attrelid = $1::regclass and attnum > 0 and not attisdropped order by attnum`,
    [quotedTable(table)],
  );
  const ways = columns.map(transfer);
  const rows = await queryOnce(
    url,
    `set TimeZone = 'UTC'; select array[${ways.map(([out]) => out)}] as j from ${quotedTable(table)}`,
  );
  project.write("read-back.jsonl", rows.map(({ j }) => `${JSON.stringify(j)}\n`).join(""));
  const list = ways.map(([, back], index) => `${back} as ${quoted(columns[index].name)}`);
  return readWithDuckDb(
    `with t as (select ${list} from read_ndjson_objects('${project.path("read-back.jsonl")}') o(j)) ${sql}`,
  );
}

export const POSTGRES_SINK = {
  name: "postgres",
  prepare: (project) => ({ type: "postgres", url: createDatabaseOf(project) }),
  read,
  async has(project, table) {
    const sql =
      "select from pg_tables where $1::text in (tablename::text, schemaname || '.' || tablename)";
    return (await queryOnce(urlOf(project), sql, [table])).length > 0;
  },
  createForeign: (project, table, query) =>
    queryOnce(urlOf(project), `create table ${table} as ${query}`),
};
