import { z } from "zod";
import { isS3 } from "../../storage/location.ts";
import type { SourceConnector } from "../source.ts";
import { strptimeFormat } from "./date-format.ts";
import { FileOptions } from "./options.ts";
import { changedFiles, describePosition } from "./position.ts";

const keys = z.strictObject({
  path: z
    .string()
    .min(1)
    .describe(
      "A file, a folder of files, or a glob such as `in/**/*.csv`; on local disk or under `s3://`",
    ),
});

export const file: SourceConnector = {
  keys,
  options: FileOptions,
  keysFor: (location) =>
    isS3(location) || !/^[a-z][\w+.-]+:\/\//i.test(location) ? { path: location } : undefined,
  tracking: ({ format }) => (format === "debezium" ? "log" : undefined),
  describePosition,
  changedFiles,
  notationOf({ options }) {
    const { date_format, decimal_separator } = FileOptions.parse(options);
    return {
      dateFormat: date_format && strptimeFormat(date_format),
      decimalSeparator: decimal_separator,
    };
  },
  async open(spec, context) {
    const { FileSource } = await import("./source.ts");
    const { path } = keys.parse(spec.keys);
    return new FileSource(spec.folder, path, FileOptions.parse(spec.options), context);
  },
};
