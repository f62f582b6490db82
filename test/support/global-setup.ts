import { startMongo } from "../../scripts/servers/mongodb.mjs";
import { startMysql, WITH_GTIDS } from "../../scripts/servers/mysql.mjs";
import { startPostgres } from "../../scripts/servers/postgres.mjs";

/** Servers that all test files share. Each starter resolves to `{url, stop}`. */
const starters = {
  postgres: startPostgres,
  mysql: () => startMysql({ settings: WITH_GTIDS }),
  mongodb: startMongo,
};

export default async function setup(project) {
  const started = [];
  const servers = {};
  const stopAll = () => Promise.all(started.map((server) => server.stop()));

  for (const [name, start] of Object.entries(starters)) {
    const givenUrl = process.env[`ROWPRINT_TEST_${name.toUpperCase()}_URL`];
    if (givenUrl) {
      servers[name] = { url: givenUrl };
      continue;
    }
    try {
      const server = await start();
      started.push(server);
      servers[name] = { url: server.url };
    } catch (error) {
      if (process.env.CI === "true") {
        await stopAll();
        throw error;
      }
      servers[name] = { problem: String(error) };
      console.warn(`No ${name} server, so the tests that need one will fail. ${String(error)}`);
    }
  }

  project.provide("servers", servers);
  return stopAll;
}
