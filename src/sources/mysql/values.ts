// The spellings that a snapshot and the log share.
import type { MysqlType } from "./types.ts";

/** The shortest digits that read back as the same double, laid out as MySQL's `my_gcvt` does. */
export function printDouble(value: number): string {
  if (value === 0) return Object.is(value, -0) ? "-0" : "0";
  const [mantissa = "", power = ""] = Math.abs(value).toExponential().split("e");
  const sign = value < 0 ? "-" : "";
  const digits = mantissa.replace(".", "");
  const point = Number(power) + 1;
  if (point < -14 || (point > 15 && digits.length <= point))
    return `${sign}${mantissa}e${point - 1}`;
  if (point <= 0) return `${sign}0.${"0".repeat(-point)}${digits}`;
  if (digits.length <= point) return sign + digits.padEnd(point, "0");
  return `${sign}${digits.slice(0, point)}.${digits.slice(point)}`;
}

function printVector(bytes: Buffer): string {
  const items = Array.from({ length: bytes.length / 4 }, (_, index) =>
    bytes.readFloatLE(index * 4),
  );
  return `[${items.map(printDouble).join(",")}]`;
}

const printHex = (bytes: Buffer) => bytes.toString("hex");

const BYTE_PRINTERS: Record<string, (bytes: Buffer) => string> = {
  binary: printHex,
  varbinary: printHex,
  blob: printHex,
  geometry: printHex,
  vector: printVector,
};

/** For the types that come as the same raw bytes in a result and in the log. */
export function bytePrinter({ name }: MysqlType): ((bytes: Buffer) => string) | undefined {
  return BYTE_PRINTERS[name];
}

export function hasDate({ name }: MysqlType): boolean {
  return name === "date" || name === "datetime" || name === "timestamp";
}

export function nullIfZeroDate(text: string): string | null {
  return /^\d{4}-(00|\d\d-00)/.test(text) ? null : text;
}
