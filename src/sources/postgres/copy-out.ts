import type { Duplex } from "node:stream";
import type { Connection as Wire, Submittable } from "pg";
import type { RowBlock } from "../copy-spool.ts";
import { RowCollector } from "./row-collector.ts";

const MAX_WAITING_BLOCKS = 2;

/** A `COPY … TO STDOUT` for the driver to run. It borrows the socket while the rows arrive. */
export class CopyOut implements Submittable {
  /** The server has confirmed the whole statement, and is ready for the next. */
  isComplete = false;

  readonly #sql: string;
  readonly #collector = new RowCollector();
  #socket: Duplex | undefined;
  #failure: Error | undefined;
  #commandTag = "";
  #wake = () => {};

  constructor(sql: string) {
    this.#sql = sql;
  }

  /** A block's bytes are valid until the next is asked for. */
  async *blocks(): AsyncGenerator<RowBlock> {
    let rows = 0;
    while (!this.#failure) {
      const block = this.#collector.blocks.shift();
      this.#socket?.resume();
      if (block) {
        rows += block.rows;
        yield block;
        this.#collector.recycle(block);
      } else if (this.isComplete) {
        if (this.#commandTag === `COPY ${rows}`) return;
        throw new Error(`${rows} rows arrived, but the server reports ${this.#commandTag}`);
      } else {
        await new Promise<void>((resolve) => (this.#wake = resolve));
      }
    }
    throw this.#failure;
  }

  submit(wire: Wire): void {
    const socket = (this.#socket = wire.stream);
    const driversListeners = socket.listeners("data") as ((bytes: Buffer) => void)[];
    const collect = (bytes: Buffer) => {
      const rest = this.#collector.push(bytes);
      const waiting = this.#collector.blocks.length;
      if (rest) {
        for (const listener of driversListeners) socket.on("data", listener);
        socket.off("data", collect).emit("data", rest);
      } else if (waiting >= MAX_WAITING_BLOCKS) {
        socket.pause();
      }
      if (waiting > 0) this.#wake();
    };
    socket.removeAllListeners("data").on("data", collect);
    wire.query(this.#sql);
  }

  handleCommandComplete({ text }: { text: string }): void {
    this.#commandTag = text;
  }

  handleReadyForQuery(): void {
    this.isComplete = true;
    this.#wake();
  }

  handleError(error: Error): void {
    this.#failure ??= error;
    this.#socket?.resume();
    this.#wake();
  }
}
