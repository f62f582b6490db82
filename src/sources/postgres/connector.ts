import { z } from "zod";
import type { SourceConnector } from "../source.ts";

const keys = z.strictObject({
  url: z.string().min(1).meta({
    description: "Connection URL, such as postgres://user:password@host:5432/database",
    secret: true,
  }),
});

const options = z.strictObject({
  incremental_strategy: z
    .enum(["column", "xmin"])
    .optional()
    .describe("How changes are found: `column` follows `incremental_column`; `xmin` needs none"),
  chunk_rows: z
    .int()
    .positive()
    .optional()
    .describe(
      "Rows in each chunk that is read, and resumed, on its own; chosen from the table's size",
    ),
});

export const postgres: SourceConnector = {
  dialect: "postgres",
  keys,
  options,
  hasTables: true,
  tracking: ({ incremental_strategy }) => (incremental_strategy === "xmin" ? "xmin" : undefined),
  describePosition: (position) => `xmin ${z.object({ xmin: z.string() }).parse(position).xmin}`,
  keysFor: (location) => (/^postgres(ql)?:\/\//i.test(location) ? { url: location } : undefined),
  async open(spec, context) {
    const { PostgresSource } = await import("./source.ts");
    const { url } = keys.parse(spec.keys);
    const chunkRows = options.parse(spec.options).chunk_rows;
    return new PostgresSource(url, { ...spec, chunkRows }, context);
  },
};
