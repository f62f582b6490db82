import { z } from "zod";
import type { SourceConnector } from "../source.ts";

const keys = z.strictObject({
  url: z.string().min(1).meta({
    description: "Connection URL, such as mongodb://user:password@host:27017/database",
    secret: true,
  }),
});

const options = z.strictObject({
  incremental_strategy: z
    .enum(["column", "cdc"])
    .optional()
    .describe("How changes are found: `column` follows `incremental_column`; `cdc` reads the log"),
  chunk_rows: z
    .int()
    .positive()
    .optional()
    .describe("Documents in each chunk that is read on its own; chosen from the collection's size"),
});

export const mongodb: SourceConnector = {
  keys,
  options,
  hasTables: true,
  tracking: ({ incremental_strategy }) => (incremental_strategy === "cdc" ? "log" : undefined),
  describePosition(position) {
    const { at } = z.object({ at: z.string() }).parse(position);
    const [seconds, count] = [at.slice(0, 8), at.slice(8)].map((hex) => Number.parseInt(hex, 16));
    return `cluster time ${seconds}:${count}`;
  },
  keysFor: (location) => (/^mongodb(\+srv)?:\/\//.test(location) ? { url: location } : undefined),
  async open(spec, context) {
    const { MongoSource } = await import("./source.ts");
    const { url } = keys.parse(spec.keys);
    const chunkRows = options.parse(spec.options).chunk_rows;
    return new MongoSource(url, { ...spec, chunkRows }, context);
  },
};
