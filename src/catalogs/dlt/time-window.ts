import { z } from "zod";
import { parseDuration, parseInstant, timestampAt } from "../../model/time.ts";
import type { Window } from "./history.ts";

const BUCKET_MS = new Map([
  ["HOUR", 3_600_000],
  ["DAY", 86_400_000],
]);
const LAST_MS = Date.parse("9999-12-31T00:00:00Z");

/** How far back `-7 days` is. DataHub's year has 52 weeks. */
function distanceOf(text: string): number | undefined {
  const [, amount, unit = ""] = /^\s*-\s*([\d.]+)\s*([a-z]+)\s*$/i.exec(text) ?? [];
  if (amount === undefined) return undefined;
  return /^y(ears?)?$/i.test(unit)
    ? parseDuration(`${Number(amount) * 52} weeks`)
    : parseDuration(`${amount} ${unit.replace(/^hrs?$/i, "h")}`);
}

function instantOf(text: string): number | undefined {
  if (!/^\d{9,13}(\.\d+)?$/.test(text)) return Date.parse(parseInstant(text) ?? "") || undefined;
  return Number(text) * 1000 < LAST_MS ? Number(text) * 1000 : Number(text);
}

const time = z
  .string()
  .refine(
    (text) => (distanceOf(text) ?? instantOf(text)) !== undefined,
    'must be a time such as 2030-01-31T08:00:00Z, or one back from the end such as "-7 days"',
  )
  .nullish();

/** DataHub's `run_history_config`. */
export const RunHistory = z
  .strictObject({
    start_time: time,
    end_time: time,
    bucket_duration: z
      .string()
      .toUpperCase()
      .refine((name) => BUCKET_MS.has(name), "must be DAY or HOUR")
      .default("DAY"),
  })
  .transform(({ start_time: start, end_time: end, bucket_duration }): Required<Window> => {
    const bucket = BUCKET_MS.get(bucket_duration) ?? 1;
    const until = (end && instantOf(end)) || Date.now() - (distanceOf(end ?? "") ?? 0);
    const back = until - (distanceOf(start ?? "") ?? bucket);
    const since = (start && instantOf(start)) || back - (back % bucket);
    return {
      since: timestampAt(Math.max(since, 0)),
      until: timestampAt(Math.max(until, 0), "999"),
    };
  })
  .refine(({ since, until }) => since <= until, "has a start_time that is after its end_time");
