import { type Entry, MAX_DEPTH, type Path } from "./entry.ts";
import { problemAt } from "./problems.ts";

/** The type, and the key, of the source that only a program can give: its own iterable. */
export const RECORDS = "records";

function isIterable(value: object): boolean {
  return Symbol.iterator in value || Symbol.asyncIterator in value;
}

function isPlainObject(value: object): boolean {
  return Object.prototype.toString.call(value) === "[object Object]" && !isIterable(value);
}

function scalarEntry(value: string | number | boolean | null, path: Path): Entry {
  const entry = { kind: "scalar", place: { path }, value, text: String(value) } as const;
  const isRounded = typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return isRounded ? { ...entry, fault: "is too large for an exact number. Pass text." } : entry;
}

/** Reads a manifest that is a program's object. */
export function entryFromObject(value: unknown, path: Path = []): Entry {
  const place = { path };
  if (path.length > MAX_DEPTH) {
    throw problemAt({ path: path.slice(0, 3) }, "is nested too deeply, or contains itself.");
  }
  if (path.at(-2) === "source" && path.at(-1) === RECORDS) return { kind: "opaque", place, value };
  if (typeof value === "string" || typeof value === "number" || typeof value === "boolean") {
    return scalarEntry(value, path);
  }
  if (typeof value === "bigint") return scalarEntry(String(value), path);
  if (value === null || value === undefined) return scalarEntry(null, path);
  if (typeof value !== "object") return { kind: "opaque", place, value };
  if (value instanceof Date && value.toJSON()) return scalarEntry(value.toJSON(), path);
  if (path.at(-1) === "source" && isIterable(value)) {
    return entryFromObject({ type: RECORDS, [RECORDS]: value }, path);
  }
  if (Array.isArray(value)) {
    const items = Array.from(value, (item, index) => entryFromObject(item, [...path, index]));
    return { kind: "list", place, items };
  }
  if (!isPlainObject(value)) return { kind: "opaque", place, value };
  const members = Object.entries(value)
    .filter(([, member]) => member !== undefined)
    .map(([key, member]) => [key, entryFromObject(member, [...path, key])] as const);
  return { kind: "map", place, members: new Map(members) };
}
