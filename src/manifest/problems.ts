import { RowprintError } from "../model/errors.ts";
import { formatPath, type Place } from "./entry.ts";

const MOST_SHOWN = 50;

interface Problem {
  place: Place;
  /** Continues a sentence whose subject is the key's path: `is missing.` It quotes only plain words. */
  complaint: string;
}

/** Whether a text is safe to repeat. Anything odder could be a piece of a URL with a password. */
export function isPlainWord(text: string): boolean {
  return /^[\p{L}\p{N}_$ .()[\],*-]{1,64}$/u.test(text);
}

function describe({ place: { path, position }, complaint }: Problem): string {
  const steps = path.map((step) => (typeof step === "number" || isPlainWord(step) ? step : "…"));
  const subject = formatPath(steps) || (position ? "The file" : "The manifest");
  const prefix = position ? `${position.file}:${position.line}:${position.column}: ` : "";
  return `${prefix}${subject} ${complaint}`;
}

function inReadingOrder({ place: { position: a } }: Problem, { place: { position: b } }: Problem) {
  if (!a || !b) return Number(!b) - Number(!a);
  return a.file.localeCompare(b.file) || a.line - b.line || a.column - b.column;
}

/** Collects everything that is wrong, so that the user can mend it in one go. */
export class Problems {
  readonly #problems = new Map<string, Problem>();
  readonly #meantKeys = new Set<string>();

  /** A default or an anchor is checked once for each use, and reported once. */
  add(place: Place, complaint: string, meantKey?: string): void {
    if (meantKey) this.#meantKeys.add(meantKey);
    const key = JSON.stringify([place.position ?? place.path, complaint]);
    if (!this.#problems.has(key)) this.#problems.set(key, { place, complaint });
  }

  /** Whether one of these keys was misspelt or misplaced. To call it missing would be noise. */
  wasMeant(...keys: string[]): boolean {
    return keys.some((key) => this.#meantKeys.has(key));
  }

  throwIfAny(): void {
    if (this.#problems.size > 0) throw this.toError();
  }

  toError(): RowprintError {
    const all = [...this.#problems.values()].toSorted(inReadingOrder);
    const lines = all.slice(0, MOST_SHOWN).map(describe);
    if (all.length > MOST_SHOWN) lines.push(`There are ${all.length - MOST_SHOWN} more problems.`);
    return new RowprintError("manifest", lines.join("\n"));
  }
}

/** For a problem after which reading cannot go on. */
export function problemAt(place: Place, complaint: string): RowprintError {
  const problems = new Problems();
  problems.add(place, complaint);
  return problems.toError();
}
