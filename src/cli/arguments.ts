import { InvalidArgumentError } from "commander";
import { parseDuration, type Timestamp } from "../model/time.ts";

const INSTANT =
  /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?:(:\d\d)(?:\.(\d{1,9}))?)? ?(Z|[+-]\d\d(?::?\d\d)?)?)?$/i;

/** Catches an empty variable, and a forgotten value that would swallow the next option. */
export function parseValue(text: string): string {
  if (text === "" || text.startsWith("--")) throw new InvalidArgumentError("It needs a value.");
  return text;
}

/** For an option that repeats or takes commas. */
export function parseNames(text: string, earlier: string[] = []): string[] {
  const names = text.split(",").map((name) => name.trim());
  return [...earlier, ...names.map(parseValue)];
}

/** A date, a timestamp (UTC unless it has an offset), or a duration back from now. */
export function parseSince(text: string): Timestamp {
  const duration = parseDuration(text.replace(/\s+ago$/i, ""));
  if (duration !== undefined) return timestampAt(Math.max(0, Date.now() - duration), "000");

  const [, date, minute = "00:00", second = ":00", fraction = "", zone = "Z"] =
    INSTANT.exec(text.trim()) ?? [];
  const digits = fraction.padEnd(6, "0");
  const offset = /z/i.test(zone) ? "Z" : `${zone.slice(0, 3)}:${zone.slice(3).slice(-2) || "00"}`;
  const milliseconds = Date.parse(`${date}T${minute}${second}.${digits.slice(0, 3)}${offset}`);
  // `Date` rolls 30 February over into March.
  if (!date || Number.isNaN(milliseconds) || !new Date(date).toISOString().startsWith(date)) {
    throw new InvalidArgumentError(
      "Give a date (2030-01-31), a timestamp (2030-01-31T08:00:00Z) or a duration (2h, 7d).",
    );
  }
  return timestampAt(milliseconds, digits.slice(3, 6));
}

function timestampAt(milliseconds: number, micros: string): Timestamp {
  return new Date(milliseconds).toISOString().replace("Z", `${micros}Z`);
}
