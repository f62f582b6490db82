import { z } from "zod";

const FIELD =
  /^\s*(?:(year|month|day|hour)\s*\(\s*(.+?)\s*\)|(bucket|truncate)\s*\(\s*([1-9]\d{0,8})\s*,\s*(.+?)\s*\)|([^()]+?))\s*$/i;

/** One entry of `partition_by`. */
export interface PartitionField {
  transform: string;
  column: string;
  /** Of a bucket or truncation. */
  width: number;
}

export function parsePartitionField(written: string): PartitionField {
  const [, unit, time, cut, width = "0", cutColumn, plain] = FIELD.exec(written) ?? [];
  return {
    transform: (unit ?? cut ?? "identity").toLowerCase(),
    column: time ?? cutColumn ?? plain ?? "",
    width: Number(width),
  };
}

const field = z
  .string()
  .regex(
    FIELD,
    'must be a column, day(COLUMN) or another of year, month and hour, "bucket(16, COLUMN)" or "truncate(4, COLUMN)", with those quotes',
  );

export const PartitionBy = z.union([field, z.array(field)]).transform((value) => [value].flat());
