import type { TableName } from "../../model/dataset.ts";

// The names below the sink's `path`, which are the same on local disk and on S3.

export const METADATA_FOLDER = "_rowprint";
export const RECORD_NAME = /^\d{10}\.json$/;

function percentEncoded(text: string, unsafe: RegExp): string {
  return text.replaceAll(
    unsafe,
    (char) => `%${char.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`,
  );
}

/** A name as one step of a path, which no glob or Hive reader takes for anything else. */
export function pathStep(name: string): string {
  return percentEncoded(name, /[/\\%*?[=\0]|^\.|^_(?=rowprint$)/g);
}

const stepsOf = ({ schema, name }: TableName) => [schema, name].filter(Boolean).map(pathStep);

export function tablePath(table: TableName): string {
  return stepsOf(table).join("/");
}

export function metadataPath(table: TableName): string {
  const steps = stepsOf(table).map((step) => percentEncoded(step, /\./g));
  return `${METADATA_FOLDER}/${steps.join(".")}`;
}

/** The tables that these entries of the metadata folder belong to, in order. */
export function tablesOf(entries: string[]): TableName[] {
  return entries
    .filter((entry) => !entry.startsWith("."))
    .toSorted()
    .map((entry) => {
      const [name = "", schema = ""] = entry.split(".").map(decodeURIComponent).toReversed();
      return { schema, name };
    });
}

export function numbered(version: number): string {
  return String(version).padStart(10, "0");
}
