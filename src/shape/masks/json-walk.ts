import { below, covering, type Mask, type Pending } from "./rules.ts";

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"(\s*:)?|[[\]{}]|[^\s,[\]{}]+/gs;
const MOST_KEYS_KEPT = 2000;

/** The masks at one place in the records, and the places below it that have been met. */
export class MaskPlace {
  readonly masks: Pending[];
  readonly cover: Pending | undefined;
  readonly members = new Map<string, MaskPlace>();

  constructor(masks: Pending[]) {
    this.masks = masks;
    this.cover = covering(masks);
  }

  member(key: string): MaskPlace {
    if (this.masks.every(({ steps }) => steps.length === 0)) return this;
    const known = this.members.get(key);
    if (known) return known;
    const place = new MaskPlace(below(this.masks, key));
    if (place.masks.length > 0 || this.members.size < MOST_KEYS_KEPT) this.members.set(key, place);
    return place;
  }

  /** This place and all that were met below it. */
  all(): MaskPlace[] {
    return [this, ...[...this.members.values()].flatMap((place) => place.all())];
  }
}

export type Hide = (mask: Mask, clear: string) => string;

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Hides every scalar that a mask covers, and copies the rest as text. `tag` marks numbers. */
export function maskJson(json: string, start: MaskPlace, tag: string, hide: Hide): string {
  const [first] = start.masks;
  if (!first || (!start.cover && !/^\s*[[{]/.test(json))) return json;
  // What cannot be taken apart might hold the value anywhere.
  if (!isJson(json)) return JSON.stringify(hide(first, json));

  const open: { place: MaskPlace; isList: boolean }[] = [];
  let place = start;
  return json.replaceAll(TOKEN, (token, colon: string | undefined) => {
    const parent = open.at(-1);
    if (parent?.isList) place = parent.place;
    if (colon) {
      const key = String(JSON.parse(token.slice(0, -colon.length)));
      place = parent?.place.member(key) ?? place;
    } else if (token === "{" || token === "[") open.push({ place, isList: token === "[" });
    else if (token === "}" || token === "]") open.pop();
    else if (token !== "null") {
      // In a child table, a list's scalars are the column `value`.
      const mask = place.cover ?? (parent?.isList ? place.member("value").cover : undefined);
      if (!mask) return token;
      const text = token.startsWith('"') ? String(JSON.parse(token)) : token;
      return `"${hide(mask, tag && text.startsWith(tag) ? text.slice(tag.length) : text)}"`;
    }
    return token;
  });
}
