import { onTestFinished } from "vitest";
import { createDatabase, startPostgres } from "../support/postgres.ts";

const STATEMENTS = {
  insert: (table, id, v) => `insert into ${table} values (${id}, '${v}')`,
  update: (table, id, v) => `update ${table} set v = '${v}' where id = ${id}`,
  delete: (table, id) => `delete from ${table} where id = ${id}`,
};

export const POSTGRES_LOG = {
  name: "postgres",
  async start({ ownServer = false, settings = {} } = {}) {
    const server = await (ownServer ? startPostgres({ settings }) : createDatabase());
    onTestFinished(() => server[Symbol.asyncDispose]());
    const { url, query } = server;
    return {
      url,
      query,
      source: (table, options = {}) => ({
        type: "postgres",
        url,
        table,
        options: { incremental_strategy: "cdc", ...options },
      }),
      create: (table) => query(`create table ${table} (id int primary key, v text)`),
      transact: (steps) => query(steps.map(([op, ...rest]) => STATEMENTS[op](...rest)).join(";")),
      fill: (table, count) =>
        query(`insert into ${table} select n, 'x' from generate_series(1, ${count}) n`),
      rows: async (table) =>
        (await query(`select id::text, v from ${table}`)).map(({ id, v }) => [id, v]),
      makeNoise: () =>
        query(
          "create table if not exists noise (n int); insert into noise select generate_series(1, 1000)",
        ),
      restart: () => server.restart(),
      loseLog: () => query("select pg_drop_replication_slot(slot_name) from pg_replication_slots"),
    };
  },
};
