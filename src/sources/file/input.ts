import type { BigIntStats } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { getBOMEncoding, TextDecoder } from "@exodus/bytes/encoding.js";
import { hasCode, messageOf, RowprintError } from "../../model/errors.ts";
import { lastingStampOf, stampOf } from "./fingerprint.ts";
import { GZIP_EXTENSION } from "./formats.ts";
import { countLineBreaks } from "./lines.ts";
import { unreadable } from "./listing.ts";

const PIECE_BYTES = 2 ** 16;
const HEAD_BYTES = 16;

export function changedWhileRead(path: string): RowprintError {
  return new RowprintError("source", `${path} was rewritten while it was being read`, {
    hint: "Run again. Its writer can avoid this by writing under another name, then renaming.",
  });
}

/** An open file, up to the size that it had when opened. It can be read many times. */
export class Input implements AsyncDisposable {
  readonly path: string;
  readonly stats: BigIntStats;
  /** What to remember the file by, as it was when opened. */
  readonly stamp: string;
  /** The first bytes on disk. */
  readonly head = Buffer.alloc(HEAD_BYTES);
  readonly #handle: FileHandle;
  readonly #signal: AbortSignal;

  private constructor(path: string, handle: FileHandle, stats: BigIntStats, signal: AbortSignal) {
    this.path = path;
    this.stats = stats;
    this.stamp = lastingStampOf(stats);
    this.#handle = handle;
    this.#signal = signal;
  }

  static async open(path: string, signal: AbortSignal): Promise<Input> {
    signal.throwIfAborted();
    let handle: FileHandle | undefined;
    try {
      handle = await open(path);
      const input = new Input(path, handle, await handle.stat({ bigint: true }), signal);
      await handle.read(input.head, 0, HEAD_BYTES, 0);
      return input;
    } catch (error) {
      await handle?.close();
      throw unreadable(path, error);
    }
  }

  get isGzip(): boolean {
    // Browsers unpack downloads and keep the name, so the name counts only where bytes are lacking.
    return this.stats.size < 2
      ? GZIP_EXTENSION.test(this.path)
      : this.head.readUInt16BE() === 0x1f8b;
  }

  async changeSinceOpened(): Promise<"none" | "grown" | "other"> {
    const stats = await this.#handle.stat({ bigint: true });
    if (stampOf(stats) === stampOf(this.stats)) return "none";
    return stats.size > this.stats.size ? "grown" : "other";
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

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#handle.close();
  }

  async *#stored(): AsyncGenerator<Buffer> {
    const size = Number(this.stats.size);
    for (let position = 0; position < size;) {
      this.#signal.throwIfAborted();
      const buffer = Buffer.allocUnsafe(Math.min(4 * PIECE_BYTES, size - position));
      const { bytesRead } = await this.#handle
        .read(buffer, 0, buffer.length, position)
        .catch((error: unknown) => {
          throw unreadable(this.path, error);
        });
      if (bytesRead === 0) throw changedWhileRead(this.path);
      position += bytesRead;
      for (let at = 0; at < bytesRead; at += PIECE_BYTES) {
        yield buffer.subarray(at, Math.min(at + PIECE_BYTES, bytesRead));
      }
    }
  }

  async *#unpacked(): AsyncGenerator<Buffer> {
    const gunzip = createGunzip({ chunkSize: PIECE_BYTES });
    try {
      // Errors reach this loop through `gunzip`, so the callback has nothing to do.
      for await (const piece of pipeline(Readable.from(this.#stored()), gunzip, () => {})) {
        this.#signal.throwIfAborted();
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
