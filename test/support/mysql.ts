import { randomBytes } from "node:crypto";
import { onTestFinished } from "vitest";
import { connectMysql, queryMysql, startMysql } from "../../scripts/servers/mysql.mjs";
import { sharedServerUrl } from "./servers.ts";

export { FOR_CAPTURE, startMysql, WITH_GTIDS } from "../../scripts/servers/mysql.mjs";

/** A server that stops when the test ends. */
export async function ownMysql(options) {
  const server = await startMysql(options);
  onTestFinished(() => server.stop());
  return server;
}

/** A new database, by default on the shared server. Each `query` is a session of its own. */
export async function mysqlDatabase(setUp = "", serverUrl = sharedServerUrl("mysql")) {
  const name = `test${randomBytes(6).toString("hex")}`;
  const url = Object.assign(new URL(serverUrl), { pathname: name }).href;
  const query = (sql, values?) => queryMysql(url, sql, values);
  await queryMysql(serverUrl, `create database ${name}`);
  onTestFinished(async () => {
    await query(`drop database if exists ${name}`);
  });
  if (setUp) await query(setUp);
  const table = (own, options = {}) => ({ type: "mysql", url, table: own, options });
  return {
    name,
    url,
    query,
    table,
    source: (own, options = {}) => table(own, { incremental_strategy: "cdc", ...options }),
    /** One that stays open, for transactions that span steps of a test. */
    async session() {
      const connection = await connectMysql(url);
      onTestFinished(() => connection.destroy());
      return connection;
    },
    /** A new account with MySQL's default authentication and no privileges. */
    async account(password = "Canary9") {
      const user = `user${randomBytes(6).toString("hex")}`;
      await query(`create user ${user} identified by ?`, [password]);
      return { user, url: url.replace(/\/\/[^@]*@/, `//${user}:${password}@`) };
    },
  };
}
