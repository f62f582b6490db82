// Dates and times from their packed fields, as SELECT prints them. A zero month or day stays zero.

const two = (value: number) => String(value).padStart(2, "0");
const date = (year: number, month: number, day: number) =>
  `${String(year).padStart(4, "0")}-${two(month)}-${two(day)}`;
const clock = (packed: number) =>
  `${two(packed >> 12)}:${two((packed >> 6) & 63)}:${two(packed & 63)}`;

function fraction(micros: number, digits: number): string {
  return digits > 0 ? `.${String(micros).padStart(6, "0").slice(0, digits)}` : "";
}

function dateTime(packed: number): string {
  const day = Math.floor(packed / 2 ** 17);
  const months = day >> 5;
  return `${date(Math.floor(months / 13), months % 13, day & 31)} ${clock(packed % 2 ** 17)}`;
}

/** Each byte after the whole seconds holds two digits. */
export const fractionBytes = (digits: number) => Math.ceil(digits / 2);

function microsAfter(bytes: Buffer, start: number): number {
  const length = bytes.length - start;
  return length > 0 ? bytes.readUIntBE(start, length) * 100 ** (3 - length) : 0;
}

export function printDate(packed: number): string {
  return date(packed >> 9, (packed >> 5) & 15, packed & 31);
}

export function printDateTime(bytes: Buffer, digits: number): string {
  return dateTime(bytes.readUIntBE(0, 5) - 2 ** 39) + fraction(microsAfter(bytes, 5), digits);
}

export function printTimestamp(bytes: Buffer, digits: number): string {
  const seconds = bytes.readUInt32BE(0);
  const whole =
    seconds === 0
      ? dateTime(0)
      : new Date(seconds * 1000).toISOString().slice(0, 19).replace("T", " ");
  return whole + fraction(microsAfter(bytes, 4), digits);
}

export function printTime(bytes: Buffer, digits: number): string {
  const signed = bytes.readUIntBE(0, bytes.length) - 2 ** (8 * bytes.length - 1);
  const [size, second] = [Math.abs(signed), 256 ** (bytes.length - 3)];
  const micros = (size % second) * 100 ** (6 - bytes.length);
  return `${signed < 0 ? "-" : ""}${clock(Math.floor(size / second))}${fraction(micros, digits)}`;
}

/** Inside JSON, each of these types is one signed integer whose low 24 bits are microseconds. */
export function printPacked(type: string, packed: bigint): string {
  const size = packed < 0n ? -packed : packed;
  const [whole, part] = [Number(size >> 24n), fraction(Number(BigInt.asUintN(24, size)), 6)];
  if (type === "time") return `${packed < 0n ? "-" : ""}${clock(whole)}${part}`;
  return type === "date" ? dateTime(whole).slice(0, 10) : dateTime(whole) + part;
}
