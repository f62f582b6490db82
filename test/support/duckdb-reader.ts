import { basename } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import pLimit from "p-limit";

const SETTINGS = { autoinstall_known_extensions: "false", enable_external_file_cache: "false" };

// Starting DuckDB takes ten times as long as a read, so one serves all. Reads take turns, so that
// none sees another's tables.
let reader;
const inTurn = pLimit(1);

async function withConnection(instance, work) {
  const connection = await instance.connect();
  try {
    await connection.run("set TimeZone = 'UTC'");
    return await work(connection);
  } finally {
    connection.closeSync();
  }
}

const rowsOf = async (connection, sql) => (await connection.runAndReadAll(sql)).getRowObjectsJson();

async function read(sql, path) {
  reader ??= await DuckDBInstance.create(":memory:", { ...SETTINGS, threads: "1" });
  const isFile = path !== ":memory:";
  const name = isFile ? `"${basename(path).split(".")[0]}"` : "scratch";
  const options = `(type duckdb, read_only ${isFile})`;
  try {
    return await withConnection(reader, async (connection) => {
      await connection.run(
        `attach '${path.replaceAll("'", "''")}' as ${name} ${options}; use ${name}`,
      );
      const rows = await rowsOf(connection, sql);
      await connection.run(`use memory; detach ${name}`);
      return rows;
    });
  } catch (error) {
    reader.closeSync();
    reader = undefined;
    throw error;
  }
}

/** Runs SQL in a DuckDB that is not rowprint's. Big and exact values come as text. */
export async function readWithDuckDb(sql, path = ":memory:", mode = "READ_ONLY") {
  if (mode === "READ_ONLY") return inTurn(read, sql, path);
  const writer = await DuckDBInstance.create(path, { ...SETTINGS, access_mode: mode });
  try {
    return await withConnection(writer, (connection) => rowsOf(connection, sql));
  } finally {
    writer.closeSync();
  }
}
