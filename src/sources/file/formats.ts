import { RowprintError } from "../../model/errors.ts";
import type { Format } from "./options.ts";

const EXTENSIONS = new Map<string, Format>([
  ["csv", "csv"],
  ["psv", "csv"],
  ["tsv", "tsv"],
  ["tab", "tsv"],
  ["json", "json"],
  ["jsonl", "jsonl"],
  ["ndjson", "jsonl"],
  ["parquet", "parquet"],
  ["pq", "parquet"],
]);

const SPREADSHEET = /\.(xls[xmb]?|ods)$/i;
const UNPACK = "Unpack it first, or compress it with gzip.";
const SAVE_AS_CSV = "Save the sheet as CSV, and load that.";

/** How files that are not read begin, as Latin-1. */
const SIGNATURES = [
  { start: "PK\x03\x04", kind: "a zip archive or a workbook", hint: `Unpack it. ${SAVE_AS_CSV}` },
  { start: "\xd0\xcf\x11\xe0", kind: "an Excel workbook", hint: SAVE_AS_CSV },
  { start: "\x28\xb5\x2f\xfd", kind: "compressed with zstd", hint: UNPACK },
  { start: "\xfd7zXZ", kind: "compressed with xz", hint: UNPACK },
  { start: "BZh91AY&SY", kind: "compressed with bzip2", hint: UNPACK },
];

export const GZIP_EXTENSION = /\.(gz|gzip)$/i;

export function formatFromName(name: string): Format | undefined {
  const extension = /\.(\w+)$/.exec(name.replace(GZIP_EXTENSION, ""))?.[1] ?? "";
  return EXTENSIONS.get(extension.toLowerCase());
}

export function refuseSpreadsheet(path: string): void {
  if (!SPREADSHEET.test(path)) return;
  throw new RowprintError("source", `${path} is a spreadsheet, which rowprint cannot read yet`, {
    hint: SAVE_AS_CSV,
  });
}

export function refuseForeign(path: string, head: Buffer): void {
  refuseSpreadsheet(path);
  const found = SIGNATURES.find(({ start }) => head.toString("latin1").startsWith(start));
  if (!found) return;
  throw new RowprintError("source", `${path} is ${found.kind}, which rowprint cannot read`, {
    hint: found.hint,
  });
}
