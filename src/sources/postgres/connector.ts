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
    .enum(["column", "xmin", "cdc"])
    .optional()
    .describe(
      "How changes are found: `column` follows `incremental_column`; `xmin` needs none; `cdc` reads the log",
    ),
  publication: z
    .string()
    .min(1)
    .optional()
    .describe("For `cdc`: your own publication; by default rowprint makes one"),
  slot: z
    .string()
    .regex(/^[a-z0-9_]{1,63}$/)
    .optional()
    .describe("For `cdc`: your own replication slot, which needs `publication`"),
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
  tracking: ({ incremental_strategy }) =>
    incremental_strategy === "cdc" ? "log" : incremental_strategy === "xmin" ? "xmin" : undefined,
  describePosition: (position) => {
    const { xmin, native } = z
      .object({ xmin: z.string(), native: z.string() })
      .partial()
      .parse(position);
    return native ?? `xmin ${xmin}`;
  },
  keysFor: (location) => (/^postgres(ql)?:\/\//i.test(location) ? { url: location } : undefined),
  async open(spec, context) {
    const { PostgresSource } = await import("./source.ts");
    const { url } = keys.parse(spec.keys);
    const { chunk_rows: chunkRows, slot, publication } = options.parse(spec.options);
    return new PostgresSource(url, { ...spec, chunkRows, slot, publication }, context);
  },
};
