import { sha256 } from "../model/ids.ts";

export interface NamingRules {
  style: "snake_case" | "preserve";
  maxBytes: number;
}

/** Keeps letters and digits of any script, and underscores that stand between or before them. */
export function snakeCase(name: string): string {
  return name
    .normalize("NFC")
    .replaceAll(
      /(?<=[\p{Ll}\p{N}])(?=\p{Lu}\p{Ll})|(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/gu,
      "_",
    )
    .toLowerCase()
    .replaceAll(/[^\p{L}\p{M}\p{N}]+/gu, (gap, at: number, whole: string) => {
      if (/^_+$/.test(gap)) return gap;
      return at === 0 || at + gap.length === whole.length ? "" : "_";
    });
}

/** A name without its case, spaces and punctuation. */
export function lettersOf(name: string): string {
  return snakeCase(name).replaceAll("_", "") || name;
}

/** Joins the keys in the name of a field that is an object's member. No real key is likely to hold it. */
const STEP = "\u001F";

/** The form of the columns that rowprint's own queries put beside a table's. */
const WORKING_NAME = /^#[a-z_]+\d*$/i;

export function memberName(...keys: string[]): string {
  return keys.join(STEP);
}

export function keysOf(fieldName: string): string[] {
  return fieldName.split(STEP);
}

export function styledName(name: string, { style }: NamingRules): string {
  const styledKey = (key: string) =>
    style === "preserve" ? key.replaceAll("\0", "_") : snakeCase(key);
  return keysOf(name).map(styledKey).join("__");
}

function withSuffix(base: string, suffix: string, maxBytes: number): string {
  const room = new Uint8Array(Math.min(maxBytes - suffix.length - 1, base.length * 3));
  const { read } = new TextEncoder().encodeInto(base, room);
  return `${base.slice(0, read)}_${suffix}`;
}

/**
 * A name that no other has, ignoring case. Where the plain one is taken, empty or too long, the
 * suffix comes from `identity`, so it is the same in whatever order names arrive.
 */
export function freeName(
  name: string,
  identity: string,
  rules: NamingRules,
  isTaken: (lowerCaseName: string) => boolean,
): string {
  const plain = styledName(name, rules);
  const fits =
    plain !== "" && !WORKING_NAME.test(plain) && Buffer.byteLength(plain) <= rules.maxBytes;
  if (fits && !isTaken(plain.toLowerCase())) return plain;
  for (let hash = sha256(identity); ; hash = sha256(hash)) {
    const candidate = withSuffix(plain, hash.slice(0, 6), rules.maxBytes);
    if (!isTaken(candidate.toLowerCase())) return candidate;
  }
}

/** Those whose name needs no change come first, so that they keep it. */
export function unchangedFirst<T>(
  items: readonly T[],
  nameOf: (item: T) => string,
  rules: NamingRules,
): T[] {
  const changes = (item: T) => Number(styledName(nameOf(item), rules) !== nameOf(item));
  return items.toSorted((a, b) => changes(a) - changes(b));
}

/** The saved map, grown by the names that it lacks. `existing` are the target's own columns. */
export function extendNameMap(
  saved: readonly [string, string][],
  sourceNames: readonly string[],
  existing: readonly string[],
  rules: NamingRules,
): Map<string, string> {
  const map = new Map(saved);
  const taken = new Set(saved.map(([, target]) => target.toLowerCase()));
  const spelt = new Map(existing.map((name) => [name.toLowerCase(), name]));
  const isTaken = (name: string) => taken.has(name);
  const missing = sourceNames.filter((name) => !map.has(name));
  for (const name of unchangedFirst(missing, (each) => each, rules)) {
    // A table made by hand may already have the column under the source's own spelling.
    const own = isTaken(name.toLowerCase()) ? undefined : spelt.get(name.toLowerCase());
    const target = own ?? freeName(name, name, rules, isTaken);
    map.set(name, spelt.get(target.toLowerCase()) ?? target);
    taken.add(target.toLowerCase());
  }
  return map;
}

/** The source name that a manifest means: as the source spells it, or as the target does. */
export function resolveName(
  written: string,
  sourceNames: readonly string[],
  map: ReadonlyMap<string, string>,
): string | undefined {
  if (sourceNames.includes(written)) return written;
  const mapped = sourceNames.find((name) => map.get(name) === written);
  if (mapped !== undefined) return mapped;
  const plain = snakeCase(written);
  const alike = sourceNames.filter((name) => plain !== "" && snakeCase(name) === plain);
  return alike.length === 1 ? alike[0] : undefined;
}
