import { resolve } from "node:path";
import { z } from "zod";
import type { SinkConnector } from "../sink.ts";

const keys = z.strictObject({
  path: z.string().min(1).describe("The database file; it is created if missing"),
});

export const duckdb: SinkConnector = {
  keys,
  options: z.strictObject({}),
  keysFor: (location) =>
    /^(?!\w+:\/\/).*\.(duckdb|ddb|db)$/i.test(location) ? { path: location } : undefined,
  async open(spec, context) {
    const { DuckDbSink } = await import("./sink.ts");
    return new DuckDbSink(resolve(spec.folder, keys.parse(spec.keys).path), context);
  },
};
