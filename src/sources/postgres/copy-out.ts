import type { Duplex } from "node:stream";
import type { Connection as Wire, Submittable } from "pg";

const BLOCK_BYTES = 1 << 20;
const MAX_WAITING_BLOCKS = 2;

/** Whole rows of COPY text. */
export interface RowBlock {
  bytes: Buffer;
  rows: number;
  longestRowBytes: number;
}

/**
 * A `COPY … TO STDOUT` for the driver to run. The server sends each row as one message, so rows
 * are counted and measured without looking at their bytes.
 */
export class CopyOut implements Submittable {
  /** The server has confirmed the whole statement, and is ready for the next. */
  isComplete = false;

  readonly #sql: string;
  readonly #waiting: RowBlock[] = [];
  #socket: Duplex | undefined;
  #failure: Error | undefined;
  #wake = () => {};

  #buffer = Buffer.alloc(0);
  #used = 0;
  #rows = 0;
  #longestRowBytes = 0;

  constructor(sql: string) {
    this.#sql = sql;
  }

  async *blocks(): AsyncGenerator<RowBlock> {
    for (;;) {
      if (this.#failure) throw this.#failure;
      const block = this.#waiting.shift();
      this.#socket?.resume();
      if (block) yield block;
      else if (this.isComplete) return;
      else await new Promise<void>((resolve) => (this.#wake = resolve));
    }
  }

  submit(wire: Wire): void {
    this.#socket = wire.stream;
    wire.query(this.#sql);
  }

  handleCopyData({ chunk: row }: { chunk: Buffer }): void {
    if (this.#used + row.length > this.#buffer.length) {
      this.#finishBlock();
      this.#buffer = Buffer.allocUnsafe(Math.max(BLOCK_BYTES, row.length));
      if (this.#waiting.length >= MAX_WAITING_BLOCKS) this.#socket?.pause();
    }
    this.#buffer.set(row, this.#used);
    this.#used += row.length;
    this.#rows += 1;
    if (row.length > this.#longestRowBytes) this.#longestRowBytes = row.length;
  }

  handleCommandComplete(): void {
    this.#finishBlock();
  }

  handleReadyForQuery(): void {
    this.isComplete = true;
    this.#socket?.resume();
    this.#wake();
  }

  handleError(error: Error): void {
    this.#failure ??= error;
    this.#socket?.resume();
    this.#wake();
  }

  #finishBlock(): void {
    if (this.#rows === 0) return;
    this.#waiting.push({
      bytes: this.#buffer.subarray(0, this.#used),
      rows: this.#rows,
      longestRowBytes: this.#longestRowBytes,
    });
    this.#used = this.#rows = this.#longestRowBytes = 0;
    this.#wake();
  }
}
