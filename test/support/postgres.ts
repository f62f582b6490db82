import { randomBytes } from "node:crypto";
import { queryOnce } from "../../scripts/servers/postgres.mjs";
import { sharedServerUrl } from "./servers.ts";

export { startPostgres } from "../../scripts/servers/postgres.mjs";

/** An empty database on the shared server. Each `query` is a session of its own. */
export async function createDatabase() {
  const serverUrl = sharedServerUrl("postgres");
  const name = `test_${randomBytes(6).toString("hex")}`;
  await queryOnce(serverUrl, `create database ${name}`);
  const url = Object.assign(new URL(serverUrl), { pathname: name }).href;
  return {
    url,
    query: (sql, values?) => queryOnce(url, sql, values),
    async [Symbol.asyncDispose]() {
      await queryOnce(serverUrl, `drop database if exists ${name} with (force)`);
    },
  };
}
