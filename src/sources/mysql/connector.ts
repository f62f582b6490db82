import { z } from "zod";
import type { SourceConnector } from "../source.ts";

const keys = z.strictObject({
  url: z.string().min(1).meta({
    description: "Connection URL, such as mysql://user:password@host:3306/database",
    secret: true,
  }),
});

const options = z.strictObject({
  incremental_strategy: z
    .enum(["column", "cdc"])
    .optional()
    .describe("How changes are found: `column` follows `incremental_column`, `cdc` the binary log"),
  chunk_rows: z
    .int()
    .positive()
    .optional()
    .describe("Rows in each chunk that is read on its own; chosen from the table's size"),
  zero_dates: z
    .enum(["reject", "set_null"])
    .optional()
    .describe("A date whose month or day is 0 rejects its row, by default, or loads as NULL"),
});

export const mysql: SourceConnector = {
  dialect: "mysql",
  keys,
  options,
  hasTables: true,
  tracking: ({ incremental_strategy }) => (incremental_strategy === "cdc" ? "log" : undefined),
  describePosition: (position) => z.object({ native: z.string() }).parse(position).native,
  keysFor: (location) => (/^mysql:\/\//i.test(location) ? { url: location } : undefined),
  async open(spec, context) {
    const { MysqlSource } = await import("./source.ts");
    const { url } = keys.parse(spec.keys);
    const { chunk_rows: chunkRows, zero_dates } = options.parse(spec.options);
    const nullsZeroDates = zero_dates === "set_null";
    return new MysqlSource(url, { ...spec, chunkRows, nullsZeroDates }, context);
  },
};
