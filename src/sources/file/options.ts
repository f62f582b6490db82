import { z } from "zod";
import { strptimeFormat } from "./date-format.ts";

const FORMATS = ["csv", "tsv", "json", "jsonl", "parquet", "xlsx", "debezium"] as const;
export type Format = (typeof FORMATS)[number];

export const FileOptions = z.strictObject({
  format: z.enum(FORMATS).optional().describe("Default: from each file's extension"),
  delimiter: z
    .string()
    .regex(
      /^(?:tab|\\t|[^\0\n\r"0-9A-Za-z\u0080-\uffff])$/,
      "Expected one ASCII character that is no letter, digit, quote or line break, or `tab`",
    )
    .optional()
    .describe("What separates a CSV file's fields. Default: found in the file"),
  encoding: z
    .string()
    .min(1)
    .optional()
    .describe("Of files with no byte order mark, such as `windows-1252`. Default: UTF-8"),
  sheet: z
    .union([z.string().min(1), z.number()])
    .transform(String)
    .optional()
    .describe("A workbook's sheet, by name or by number from 1. Default: the first with rows"),
  header_row: z
    .int()
    .nonnegative()
    .optional()
    .describe("The line or row of the header, or 0 for none. Default: the first below any title"),
  date_format: z
    .string()
    .refine(
      (written) => strptimeFormat(written) !== undefined,
      "Expected a year, a month and a day, such as DD/MM/YYYY, MMM D, YYYY HH:mm or %d.%m.%Y",
    )
    .optional()
    .describe(
      "How dates are written, such as `DD/MM/YYYY` or `%d/%m/%Y`. Default: found in the data",
    ),
  decimal_separator: z
    .enum([".", ","])
    .optional()
    .describe("What comes before a number's fraction. Default: found in the data"),
  max_record_bytes: z
    .int()
    .positive()
    .max(256 * 2 ** 20)
    .default(16 * 2 ** 20)
    .describe("A longer record fails the load"),
});
export type FileOptions = z.infer<typeof FileOptions>;
