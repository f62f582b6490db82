export type Path = readonly (string | number)[];

/** Where the user wrote something. A manifest that is a program's object has only a path. */
export interface Place {
  path: Path;
  position?: { file: string; line: number; column: number };
}

export interface MapEntry {
  kind: "map";
  place: Place;
  members: ReadonlyMap<string, Entry>;
}

export interface ScalarEntry {
  kind: "scalar";
  place: Place;
  value: string | number | boolean | null;
  /** The value's own characters: `007` and long numbers lose nothing here. */
  text: string;
  /** The text before its variables were filled, if it had any. */
  template?: string;
  /** Why the value cannot be used. It is reported only if something uses it. */
  fault?: string;
}

/** A parsed value that remembers its place, through merging too. */
export type Entry =
  | MapEntry
  | ScalarEntry
  | { kind: "list"; place: Place; items: readonly Entry[] }
  /** A program's own value, which is never looked into. */
  | { kind: "opaque"; place: Place; value: unknown };

/** Far deeper than any manifest, so that a value which contains itself is stopped. */
export const MAX_DEPTH = 32;

export function child(entry: Entry | undefined, step: string | number): Entry | undefined {
  if (entry?.kind === "map") return entry.members.get(String(step));
  return entry?.kind === "list" ? entry.items[Number(step)] : undefined;
}

export function isNull(entry: Entry): boolean {
  return entry.kind === "scalar" && entry.value === null;
}

/** A key with nothing after it, as opposed to a written `null`. */
export function isBlank(entry: Entry): boolean {
  return entry.kind === "scalar" && entry.value === null && entry.text === "";
}

/** The entry at a path, unless it is absent or null. */
export function find(entry: Entry | undefined, ...path: Path): Entry | undefined {
  const found = path.reduce(child, entry);
  return found && !isNull(found) ? found : undefined;
}

export function textOf(entry: Entry | undefined): string | undefined {
  return entry?.kind === "scalar" && entry.value !== null && !entry.fault ? entry.text : undefined;
}

export function without(entry: MapEntry, keys: readonly string[]): MapEntry {
  return { ...entry, members: new Map([...entry.members].filter(([key]) => !keys.includes(key))) };
}

export function withMember(entry: MapEntry, key: string, member: Entry): MapEntry {
  return { ...entry, members: new Map([...entry.members, [key, member]]) };
}

export function formatPath(path: Path): string {
  return path
    .map((step, index) => (typeof step === "number" ? `[${step}]` : index ? `.${step}` : step))
    .join("");
}
