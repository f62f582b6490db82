import { type BigIntStats, closeSync, fstatSync, open, read } from "node:fs";
import { pipeline, Readable } from "node:stream";
import { promisify } from "node:util";
import { createGunzip } from "node:zlib";
import { getBOMEncoding, TextDecoder } from "@exodus/bytes/encoding.js";
import { hasCode, messageOf, RowprintError } from "../../model/errors.ts";
import { lastingStampOf } from "./fingerprint.ts";
import { GZIP_EXTENSION } from "./formats.ts";
import { countLineBreaks } from "./lines.ts";
import { unreadable } from "./listing.ts";

const PIECE_BYTES = 2 ** 16;
const READ_BYTES = 4 * PIECE_BYTES;

// Descriptors cost far less than file handles, which shows with thousands of small files.
const openFile = promisify(open);
const readFile = promisify(read);

export function changedWhileRead(path: string): RowprintError {
  return new RowprintError("source", `${path} was rewritten while it was being read`, {
    hint: "Run again. Its writer can avoid this by writing under another name, then renaming.",
  });
}

/** What a download knows of the file that it is a copy of. */
interface Original {
  path: string;
  stamp: string;
  modifiedAt: Date;
}

/** An open file, up to the size that it had when opened. It can be read many times. */
export class Input implements Disposable {
  /** As its user knows it. */
  readonly path: string;
  readonly localPath: string;
  readonly modifiedAt: Date;
  readonly stats: BigIntStats;
  /** What to remember the file by, as it was when opened. */
  readonly stamp: string;
  readonly descriptor: number;
  readonly signal: AbortSignal;
  #firstRead: Buffer = Buffer.alloc(0);
  #isClosed = false;

  private constructor(path: string, descriptor: number, signal: AbortSignal, original?: Original) {
    this.path = original?.path ?? path;
    this.localPath = path;
    this.stats = fstatSync(descriptor, { bigint: true });
    this.stamp = original?.stamp ?? lastingStampOf(this.stats);
    this.modifiedAt = original?.modifiedAt ?? this.stats.mtime;
    this.descriptor = descriptor;
    this.signal = signal;
  }

  static async open(path: string, signal: AbortSignal, original?: Original): Promise<Input> {
    const descriptor = await openFile(path, "r").catch((error: unknown) => {
      throw unreadable(path, error);
    });
    try {
      const input = new Input(path, descriptor, signal, original);
      input.#firstRead = await input.#readAt(0);
      return input;
    } catch (error) {
      closeSync(descriptor);
      throw error;
    }
  }

  /** The first few bytes on disk. */
  get head(): Buffer {
    return this.#firstRead.subarray(0, 16);
  }

  get isGzip(): boolean {
    // Browsers unpack downloads and keep the name, so the name counts only where bytes are lacking.
    return this.head.length < 2
      ? GZIP_EXTENSION.test(this.path)
      : this.head.readUInt16BE() === 0x1f8b;
  }

  changeSinceOpened(): "none" | "grown" | "other" {
    const stats = fstatSync(this.descriptor, { bigint: true });
    const { size, mtimeNs, ctimeNs } = this.stats;
    if (stats.size > size) return "grown";
    return stats.size === size && stats.mtimeNs === mtimeNs && stats.ctimeNs === ctimeNs
      ? "none"
      : "other";
  }

  /** The content, unpacked. */
  bytes(): AsyncIterable<Buffer> {
    return this.isGzip ? this.#unpacked() : this.#stored();
  }

  /** The content as text, without a byte order mark. */
  async *text(encoding = "utf-8"): AsyncGenerator<string> {
    let length = 0;
    try {
      for await (const piece of this.#decoded(encoding, true)) {
        length += piece.length;
        yield piece;
      }
    } catch (error) {
      if (!(error instanceof TypeError)) throw error;
      const line = await this.#lineOfBadBytes(encoding, length);
      const name = (getBOMEncoding(this.head) ?? encoding).toUpperCase();
      throw new RowprintError("bad_data", `${this.path}, line ${line}: the bytes are not ${name}`, {
        hint: "Set source.options.encoding (Excel on Windows saves windows-1252), or save the file as UTF-8.",
      });
    }
  }

  [Symbol.dispose](): void {
    this.#isClosed = true;
    closeSync(this.descriptor);
  }

  async #readAt(position: number): Promise<Buffer> {
    this.signal.throwIfAborted();
    const buffer = Buffer.allocUnsafe(Math.min(READ_BYTES, Number(this.stats.size) - position));
    const { bytesRead } = await readFile(this.descriptor, buffer, 0, buffer.length, position).catch(
      (error: unknown) => {
        throw unreadable(this.path, error);
      },
    );
    if (bytesRead === 0 && buffer.length > 0) throw changedWhileRead(this.path);
    return buffer.subarray(0, bytesRead);
  }

  async *#stored(): AsyncGenerator<Buffer> {
    // An abandoned gunzip stream may ask once more, when the descriptor is another file's.
    for (let position = 0; position < this.stats.size && !this.#isClosed;) {
      const isKept = position === 0 && this.changeSinceOpened() === "none";
      const bytes = isKept ? this.#firstRead : await this.#readAt(position);
      position += bytes.length;
      for (let at = 0; at < bytes.length; at += PIECE_BYTES)
        yield bytes.subarray(at, at + PIECE_BYTES);
    }
  }

  async *#unpacked(): AsyncGenerator<Buffer> {
    const gunzip = createGunzip({ chunkSize: PIECE_BYTES });
    try {
      // Errors reach this loop through `gunzip`, so the callback has nothing to do.
      for await (const piece of pipeline(Readable.from(this.#stored()), gunzip, () => {})) {
        this.signal.throwIfAborted();
        yield piece;
      }
    } catch (cause) {
      if (!hasCode(cause, "Z_BUF_ERROR", "Z_DATA_ERROR")) throw cause;
      const message = `${this.path} is a cut-off or damaged gzip file: ${messageOf(cause)}`;
      const hint = "Fetch it again, or wait until it is fully written.";
      throw new RowprintError("bad_data", message, { hint, cause });
    }
  }

  async *#decoded(encoding: string, fatal: boolean): AsyncGenerator<string> {
    let decoder: InstanceType<typeof TextDecoder> | undefined;
    for await (const bytes of this.bytes()) {
      decoder ??= new TextDecoder(getBOMEncoding(bytes) ?? encoding, { fatal });
      yield decoder.decode(bytes, { stream: true });
    }
    if (decoder) yield decoder.decode();
  }

  /** For the message only: a strict decoder does not say where it stopped. */
  async #lineOfBadBytes(encoding: string, soundLength: number): Promise<number> {
    let line = 1;
    let left = soundLength;
    let previous = "";
    for await (const piece of this.#decoded(encoding, false)) {
      const bad = piece.indexOf("\ufffd", left);
      line += countLineBreaks(piece, 0, bad < 0 ? piece.length : bad);
      if (previous.endsWith("\r") && piece.startsWith("\n")) line -= 1;
      if (bad >= 0) break;
      left -= piece.length;
      previous = piece;
    }
    return line;
  }
}
