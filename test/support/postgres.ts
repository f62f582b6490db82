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
      // A slot in use keeps its database from being dropped, even by force.
      await queryOnce(
        serverUrl,
        `select pg_terminate_backend(active_pid, 5000) from pg_replication_slots where database = '${name}' and active`,
      );
      await queryOnce(serverUrl, `drop database if exists ${name} with (force)`);
    },
  };
}
