import { countLineBreaks, CR, LF, lineEnd } from "./lines.ts";

const QUOTE = 0x22;
const SPACE = 0x20;

/**
 * `strict` follows RFC 4180. `loose` has one meaning but needs quoting anew: a stray quote, or
 * spaces around a quoted field. `broken` cannot be split, and in `unclosed` the text ends first.
 */
export type Quoting = "strict" | "loose" | "broken" | "unclosed";

/**
 * Matches the usual row, several times as fast as `CsvScanner` reads it: strictly quoted, on one
 * line, with just so many fields and not blank. The bound on quotes bounds the matcher's stack.
 */
export function usualRowPattern(delimiter: string, fields: number): RegExp {
  const mark = String.raw`\x${delimiter.charCodeAt(0).toString(16).padStart(2, "0")}`;
  const field = String.raw`(?:"[^"\n\r]*(?:""[^"\n\r]*){0,200}"|[^"\n\r${mark}]*)`;
  const row = String.raw`(?!${mark}*[\n\r])(?:${field}${mark}){${fields - 1}}${field}(?=[\n\r])`;
  return new RegExp(row, "y");
}

/** Finds the fields of one row at a time. Its members describe the last row, to spare allocations. */
export class CsvScanner {
  start = 0;
  /** At the row's line break, or the text's end. */
  end = 0;
  fields = 0;
  /** Inside quoted fields. */
  lineBreaks = 0;
  quoting: Quoting = "strict";
  readonly #delimiter: number;
  readonly #fieldEnds: number[] = [];
  /** The last row in which each field was quoted. */
  readonly #quotedIn: number[] = [];
  #row = 0;
  #text = "";

  constructor(delimiter: string) {
    this.#delimiter = delimiter.charCodeAt(0);
  }

  scan(text: string, start: number): void {
    const delimiter = this.#delimiter;
    const fieldEnds = this.#fieldEnds;
    this.#text = text;
    this.#row += 1;
    this.start = start;
    this.lineBreaks = 0;
    this.quoting = "strict";
    let fields = 0;
    let fieldStart = start;
    let at = start;
    for (; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (code === delimiter) {
        fieldEnds[fields++] = at;
        fieldStart = at + 1;
      } else if (code <= QUOTE) {
        if (code === LF || code === CR) break;
        if (code === QUOTE) at = this.#skipQuotes(fields, fieldStart, at) - 1;
      }
    }
    fieldEnds[fields] = at;
    this.fields = fields + 1;
    this.end = at;
  }

  get isSplit(): boolean {
    return this.quoting === "strict" || this.quoting === "loose";
  }

  get holdsOnlyDelimiters(): boolean {
    return this.end - this.start === this.fields - 1;
  }

  /** Empty where the row has no such field. */
  raw(field: number): string {
    if (field >= this.fields) return "";
    const start = field === 0 ? this.start : (this.#fieldEnds[field - 1] ?? 0) + 1;
    return this.#text.slice(start, this.#fieldEnds[field]);
  }

  value(field: number): string {
    const raw = this.raw(field);
    return this.#isQuoted(field) ? raw.trim().slice(1, -1).replaceAll('""', '"') : raw;
  }

  /** The field as RFC 4180 spells it. */
  strict(field: number, trims: boolean): string {
    const raw = trims ? this.raw(field).replaceAll(/^ +|(?<! ) +$/g, "") : this.raw(field);
    if (this.quoting === "strict" || !raw.includes('"')) return raw;
    return this.#isQuoted(field) ? raw.trim() : `"${raw.replaceAll('"', '""')}"`;
  }

  #isQuoted(field: number): boolean {
    return this.#quotedIn[field] === this.#row;
  }

  /** Given a field's first quote, gives the field's end; or the line's, if the row is broken. */
  #skipQuotes(field: number, fieldStart: number, quote: number): number {
    const text = this.#text;
    if (this.#skipSpaces(fieldStart) !== quote) return this.#takeLiterally(quote);

    let close = text.indexOf('"', quote + 1);
    while (close >= 0 && text.charCodeAt(close + 1) === QUOTE) close = text.indexOf('"', close + 2);
    if (close < 0) {
      this.quoting = "unclosed";
      return lineEnd(text, quote);
    }
    const end = this.#skipSpaces(close + 1);
    if (this.#endsField(end)) {
      if (fieldStart < quote || end > close + 1) this.quoting = "loose";
      this.#quotedIn[field] = this.#row;
      this.lineBreaks += countLineBreaks(text, quote, close);
      return end;
    }
    // `"Big" Joe` is plain text that starts with a quote. `"a "b" c"` was quoted, but badly.
    const plainEnd = this.#takeLiterally(quote);
    if (plainEnd > close && text.charCodeAt(plainEnd - 1) !== QUOTE) return plainEnd;
    this.quoting = "broken";
    return lineEnd(text, quote);
  }

  #takeLiterally(from: number): number {
    this.quoting = "loose";
    let at = from;
    while (!this.#endsField(at)) at++;
    return at;
  }

  #skipSpaces(from: number): number {
    let at = from;
    while (this.#delimiter !== SPACE && this.#text.charCodeAt(at) === SPACE) at++;
    return at;
  }

  #endsField(at: number): boolean {
    if (at >= this.#text.length) return true;
    const code = this.#text.charCodeAt(at);
    return code === this.#delimiter || code === LF || code === CR;
  }
}
