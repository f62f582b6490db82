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
  ["xlsx", "xlsx"],
  ["xlsm", "xlsx"],
]);

const SPREADSHEET = /\.(xlsb|ods|numbers)$/i;
const UNPACK = "Unpack it first, or compress it with gzip.";
const SAVE_AS_XLSX = "Save it as xlsx or CSV, with no password, and load that.";
const ZIP_SIGNATURE = "PK\x03\x04";

/** How files that are not read begin, as Latin-1. */
const SIGNATURES = [
  { start: ZIP_SIGNATURE, kind: "a zip archive", hint: UNPACK },
  { start: "\xd0\xcf\x11\xe0", kind: "an old or encrypted Excel workbook", hint: SAVE_AS_XLSX },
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
  throw new RowprintError("source", `${path} is a kind of spreadsheet that rowprint cannot read`, {
    hint: SAVE_AS_XLSX,
  });
}

/** By its content too, since downloads are often called `.xls` or `.csv` whatever they hold. */
export function isWorkbook(path: string, head: Buffer, format: Format | undefined): boolean {
  if (SPREADSHEET.test(path) || head.toString("latin1").startsWith("\xd0\xcf")) return false;
  const isZip = head.toString("latin1").startsWith(ZIP_SIGNATURE);
  return (format ?? formatFromName(path)) === "xlsx" || (isZip && !/\.zip$/i.test(path));
}

export function refuseForeign(path: string, head: Buffer): void {
  refuseSpreadsheet(path);
  const found = SIGNATURES.find(({ start }) => head.toString("latin1").startsWith(start));
  if (!found) return;
  throw new RowprintError("source", `${path} is ${found.kind}, which rowprint cannot read`, {
    hint: found.hint,
  });
}
