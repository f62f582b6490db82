import { distance } from "fastest-levenshtein";

/** Case and word separators are the commonest slips, so they cost nothing. */
function simplify(word: string): string {
  return word.toLowerCase().replaceAll(/[\s_-]/g, "");
}

function letters(word: string): string {
  return word.split("").toSorted().join("");
}

/** How far apart two spellings are; infinite if one is no plausible slip for the other. */
function slip(typed: string, meant: string): number {
  const edits = distance(typed, meant);
  if (edits <= Math.max(1, Math.floor(meant.length / 3))) return edits;
  // Two swapped letters count as two edits, which is too many for a short word.
  if (edits === 2 && letters(typed) === letters(meant)) return edits;
  const isPart = typed.includes(meant) || meant.includes(typed);
  return isPart && Math.min(typed.length, meant.length) >= 4 ? edits : Infinity;
}

/** The candidate that was most likely meant, or undefined if none is close. */
export function nearest(word: string, candidates: Iterable<string>): string | undefined {
  let best: { candidate: string; edits: number } | undefined;
  for (const candidate of candidates) {
    if (candidate === word) return candidate;
    const edits = slip(simplify(word), simplify(candidate));
    if (edits < (best?.edits ?? Infinity)) best = { candidate, edits };
  }
  return best?.candidate;
}
