/** Control characters, line separators, and the marks that reorder text on screen. */
const UNPRINTABLE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

const SHORT_ESCAPES: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

function spell(character: string): string {
  return SHORT_ESCAPES[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** Text on one line that cannot move the cursor or change the terminal. */
export function escapeText(text: string): string {
  return text.replaceAll(UNPRINTABLE, spell);
}

export function escapeLines(text: string): string {
  return text.split("\n").map(escapeText).join("\n");
}

/** `JSON.stringify` leaves some control characters raw. The escapes used here are JSON's own. */
export function escapeJson(json: string): string {
  return json.replaceAll(UNPRINTABLE, (found) => (found === "\n" ? found : spell(found)));
}
