/** A UTC instant with microseconds, such as `2030-01-02T03:04:05.000006Z`. Sorts as text. */
export type Timestamp = string;

let latestMicros = 0;

/** Never repeats within a process, so that records sort in the order they were made. */
export function now(): Timestamp {
  latestMicros = Math.max(latestMicros + 1, Date.now() * 1000);
  const micros = String(latestMicros % 1000).padStart(3, "0");
  return new Date(Math.floor(latestMicros / 1000)).toISOString().replace("Z", `${micros}Z`);
}

const UNITS: [spelling: RegExp, milliseconds: number][] = [
  [/^(ms|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, 1000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(h|hours?)$/, 3_600_000],
  [/^(d|days?)$/, 86_400_000],
  [/^(w|weeks?)$/, 604_800_000],
];

/** Milliseconds in a duration such as `5 minutes` or `2h`, or undefined if it is not one. */
export function parseDuration(text: string): number | undefined {
  const [, amount, unit = ""] =
    /^(\d+(?:\.\d+)?)\s*([a-z]+)$/.exec(text.trim().toLowerCase()) ?? [];
  const milliseconds = UNITS.find(([spelling]) => spelling.test(unit))?.[1];
  return milliseconds === undefined ? undefined : Math.round(Number(amount) * milliseconds);
}
