import { type CsvBatch, NUMBER_CELL } from "../batch.ts";
import type { Spool } from "../spool.ts";
import type { Batcher } from "./batcher.ts";
import { CsvColumns } from "./csv-columns.ts";
import type { Sample } from "./csv-sample.ts";
import { CsvScanner, usualRowPattern } from "./csv-scanner.ts";
import type { Cursor, Framer } from "./framing.ts";
import { nextLine } from "./lines.ts";

const LOADED_AS_DATA =
  "is loaded as data. To leave it out, delete it or set source.options.filter.";
const TOTAL_ROW = /^[\s",;|]*(grand )?(totals?|sum):?"?[,;|\t]/i;

export class CsvFramer implements Framer {
  readonly #cursor: Cursor;
  readonly #batcher: Batcher;
  readonly #delimiter: string;
  readonly #origin: CsvBatch["origin"];
  readonly #row: CsvScanner;
  readonly #columns: CsvColumns;
  readonly #usualRow: RegExp;
  /** Where the rows start in the next text: past the header in the first, then at 0. */
  #start: number;
  #blankLine: number | undefined;
  #hasWarnedOfBlanks = false;
  /** The header as written, until a row is found to repeat it. */
  #headerText: string | undefined;
  #lastRow = "";

  /** The sample is of `text`, which must also start the first call of `frame`. */
  constructor(text: string, sample: Sample, hasHeader: boolean, cursor: Cursor, batcher: Batcher) {
    const { header, delimiter } = sample;
    this.#cursor = cursor;
    this.#batcher = batcher;
    this.#delimiter = delimiter;
    this.#origin = cursor.isSheet ? "workbook" : delimiter === ";" ? "semicolons" : undefined;
    this.#row = new CsvScanner(delimiter);
    this.#columns = new CsvColumns(sample, hasHeader);
    this.#usualRow = usualRowPattern(delimiter, this.#columns.width);
    this.#start = hasHeader ? nextLine(text, header.end) : header.start;
    if (hasHeader && header.filled > 1) this.#headerText = text.slice(header.start, header.end);
    cursor.line = hasHeader ? header.nextLine : header.line;
    // Even with no rows, the file has columns.
    if (cursor.isFirstRead) this.#spoolInUse();
  }

  frame(text: string, isLast: boolean): number {
    const row = this.#row;
    let at = this.#start;
    this.#start = 0;
    while ((at = this.#frameUsualRows(text, at)) < text.length) {
      row.scan(text, at);
      if (row.end === text.length || row.quoting === "unclosed") {
        if (!isLast || this.#waitsForRest(text)) break;
      }
      if (this.#isBlank(text)) this.#blankLine ??= this.#cursor.line;
      else if (this.#cursor.take(text, at, row.end)) this.#spool(text.slice(at, row.end));
      else this.#blankLine = undefined;
      this.#cursor.line += this.#cursor.isSheet ? 1 : row.lineBreaks + 1;
      at = nextLine(text, row.end);
    }
    if (isLast && TOTAL_ROW.test(this.#lastRow)) {
      this.#cursor.warn(
        "a row of totals",
        `the last row looks like a total, and ${LOADED_AS_DATA}`,
      );
    }
    return at;
  }

  #spoolInUse(): Spool {
    return this.#batcher.csv(this.#columns.header, this.#delimiter, this.#origin);
  }

  #frameUsualRows(text: string, start: number): number {
    const cursor = this.#cursor;
    const { takesRowsAsWritten } = this.#columns;
    const usualRow = this.#usualRow;
    let at = start;
    if (!takesRowsAsWritten || this.#blankLine !== undefined) return at;
    for (usualRow.lastIndex = at; usualRow.test(text); usualRow.lastIndex = at) {
      const end = usualRow.lastIndex;
      if (cursor.take(text, at, end)) {
        const raw = text.slice(at, end);
        this.#add(raw, raw);
      }
      cursor.line += 1;
      at = nextLine(text, end);
    }
    return at;
  }

  #waitsForRest(text: string): boolean {
    const row = this.#row;
    const isUnclosed = row.quoting === "unclosed";
    // Rejecting the rest as one record could pass off thousands of rows as one bad one.
    if (isUnclosed && text.slice(row.end).trim()) {
      if (this.#cursor.isGrowing && this.#cursor.holdsBack(row.start, true)) return true;
      throw this.#cursor.badData(
        "a quote opens a field and is never closed",
        'Close it, and double any quote inside it (""). If the file is cut off, fetch it again.',
        this.#cursor.line + row.lineBreaks,
      );
    }
    if (this.#isBlank(text) || row.end < text.length) return false;
    return this.#cursor.holdsBack(row.start, isUnclosed || this.#columns.lacksFields(row));
  }

  #isBlank(text: string): boolean {
    const row = this.#row;
    if (row.holdsOnlyDelimiters) return true;
    return row.fields === 1 && this.#columns.width > 1 && !text.slice(row.start, row.end).trim();
  }

  #spool(raw: string): void {
    const row = this.#row;
    const columns = this.#columns;
    if (this.#blankLine !== undefined) this.#warnOfBlanks();
    if (row.isSplit && !columns.lacksFields(row) && !columns.hasExtraFields(row)) {
      this.#add(raw, columns.spell(row, raw));
      return;
    }
    const reason = row.isSplit
      ? `it has ${row.fields} ${row.fields === 1 ? "field" : "fields"}, and the header has ${columns.width}`
      : 'a quoted field is not closed, or holds a quote that is not doubled ("")';
    this.#spoolInUse().reject(
      this.#cursor,
      this.#cursor.isSheet ? raw.replaceAll(NUMBER_CELL, "") : raw,
      reason,
    );
  }

  #add(raw: string, fields: string): void {
    this.#spoolInUse().add(this.#cursor, fields);
    this.#lastRow = raw;
    if (raw !== this.#headerText) return;
    this.#headerText = undefined;
    const message = `line ${this.#cursor.line} repeats the header, and ${LOADED_AS_DATA}`;
    this.#cursor.warn("a repeated header", message);
  }

  /** With one column, a blank line between rows is also how a NULL is written. */
  #warnOfBlanks(): void {
    if (this.#columns.width === 1 && !this.#hasWarnedOfBlanks) {
      this.#hasWarnedOfBlanks = true;
      this.#cursor.warn(
        "blank lines in their only column",
        `blank lines, such as line ${this.#blankLine}, are skipped. To load an empty value, write "".`,
      );
    }
    this.#blankLine = undefined;
  }
}
