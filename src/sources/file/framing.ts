import { RowprintError } from "../../model/errors.ts";
import type { Place } from "../spool.ts";
import { digestOf, newHash } from "./fingerprint.ts";
import type { Warn } from "./warnings.ts";

/** Finds where a file's records start and end, and spools the new ones. */
export interface Framer {
  /** Gives how much of the text it is done with. The rest comes again, with more after it. */
  frame(text: string, isLast: boolean): number;
}

interface CursorSettings {
  /** From the glob's root. */
  file: string;
  /** For messages. */
  path: string;
  isSheet: boolean;
  /** How much of the text earlier loads took. */
  loaded: number;
  maxRecordBytes: number;
  /** Whether a last line that breaks off should wait for a later load. */
  awaitsRest: boolean;
  warn: Warn;
}

/** A framer's place in one file: it numbers the records, and knows which ones are new. */
export class Cursor implements Place {
  readonly file: string;
  readonly path: string;
  /** The framer keeps this at the line on which the next record starts. */
  line = 1;
  record = 0;
  /** The file grew while it was read, so the reading may have stopped anywhere in a line. */
  isGrowing = false;
  hasHeldBack = false;
  readonly #settings: CursorSettings;
  readonly #hash = newHash();
  #hashToLastRecord = newHash();
  /** Where, in the file's text, the framer's text starts and the last record ended. */
  #offset = 0;
  #lastRecordEnd = 0;

  constructor(settings: CursorSettings) {
    this.file = settings.file;
    this.path = settings.path;
    this.#settings = settings;
  }

  /** A sheet's lines are its rows, whatever line breaks their cells hold. */
  get isSheet(): boolean {
    return this.#settings.isSheet;
  }

  get isFirstRead(): boolean {
    return this.#settings.loaded === 0;
  }

  /** Counts a record, and tells whether it is new. */
  take(text: string, start: number, end: number): boolean {
    const { loaded, maxRecordBytes } = this.#settings;
    if ((end - start) * 3 > maxRecordBytes) this.checkSize(text.slice(start, end));
    this.record += 1;
    this.#lastRecordEnd = this.#offset + end;
    if (this.#lastRecordEnd <= loaded) return false;
    if (this.#offset + start < loaded) {
      this.warn(
        "a record that grew after it was loaded",
        `line ${this.line} was still being written when it was last read, and is now loaded in ` +
          "full. Unless the load merges on a key, remove the row made from its first part.",
      );
    }
    return true;
  }

  /** For a last line with no line end: tells whether it is left for a later load. */
  holdsBack(start: number, isIncomplete: boolean): boolean {
    const { awaitsRest, loaded } = this.#settings;
    if (this.#offset + start < loaded) return false;
    if (!this.isGrowing && !(isIncomplete && awaitsRest)) return false;
    this.hasHeldBack = true;
    this.warn(
      "a half-written last line",
      `line ${this.line} seems half-written, and is left for a later load. ` +
        "If no more is coming, end it with a line break.",
    );
    return true;
  }

  checkSize(record: string): void {
    const { maxRecordBytes } = this.#settings;
    if (Buffer.byteLength(record) <= maxRecordBytes) return;
    throw new RowprintError(
      "limit",
      `${this.path}, line ${this.line}: the record is longer than ${maxRecordBytes} bytes`,
      { hint: "Look there for an unclosed quote, or raise source.options.max_record_bytes." },
    );
  }

  /** Moves past text that the framer is done with. */
  advance(done: string): void {
    const recordEnd = Math.max(0, this.#lastRecordEnd - this.#offset);
    if (recordEnd > 0) this.#hashToLastRecord = this.#hash.update(done.slice(0, recordEnd)).copy();
    this.#hash.update(done.slice(recordEnd));
    this.#offset += done.length;
  }

  /** Stops at the last record's end, because what follows, such as `]`, changes as a file grows. */
  extent(): { length: number; digest: string } {
    return { length: this.#lastRecordEnd, digest: digestOf(this.#hashToLastRecord.copy()) };
  }

  warn(topic: string, message: string): void {
    this.#settings.warn(topic, `${this.path}: ${message}`);
  }

  badData(problem: string, hint: string, line = this.line): RowprintError {
    return new RowprintError("bad_data", `${this.path}, line ${line}: ${problem}`, { hint });
  }
}
