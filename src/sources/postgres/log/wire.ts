import type { Duplex } from "node:stream";
import { DatabaseError } from "pg";
import type { Connection } from "../connection.ts";

const HEADER_BYTES = 5;
const [COPY_DATA, COPY_DONE, COMMAND_COMPLETE, ERROR] = Buffer.from("dcCE");
const TERMINATE = Buffer.from("X\0\0\0\u0004");
const NO_LSN = "0".repeat(16);
/** Well within any `wal_sender_timeout` in use. */
const STATUS_MS = 1000;
const GOODBYE_MS = 5000;

function errorIn(body: Buffer): DatabaseError {
  const fields = new Map(
    body
      .toString()
      .split("\0")
      .map((field) => [field[0], field.slice(1)]),
  );
  const message = [fields.get("M"), fields.get("D")].filter(Boolean).join(". ");
  return Object.assign(new DatabaseError(message, body.length, "error"), {
    code: fields.get("C"),
    hint: fields.get("H"),
  });
}

/** A replication stream's messages. It reads only when asked, so a slow sink slows the server. */
export class Wire implements AsyncDisposable {
  /** How far the stream has been read, as in a position. A server that shuts down waits to hear this. */
  received = NO_LSN;
  readonly #connection: Connection;
  readonly #socket: Duplex;
  readonly #timer: NodeJS.Timeout;
  #bytes: Buffer = Buffer.alloc(0);
  #at = 0;
  #hasStarted = false;
  #wake = () => {};

  constructor(connection: Connection, command: string) {
    this.#connection = connection;
    this.#socket = connection.surrender(command);
    for (const event of ["readable", "close"]) this.#socket.on(event, () => this.#wake());
    this.#timer = setInterval(() => this.sendStatus(), STATUS_MS);
  }

  /** The next message that has arrived whole. */
  take(): Buffer | undefined {
    while (this.#holds(HEADER_BYTES)) {
      const length = 1 + this.#bytes.readUInt32BE(this.#at + 1);
      if (!this.#holds(length)) return undefined;
      const [kind, body] = [
        this.#bytes[this.#at],
        this.#bytes.subarray(this.#at + HEADER_BYTES, this.#at + length),
      ];
      this.#at += length;
      if (kind === COPY_DATA) return body;
      if (kind === ERROR) throw this.#connection.explain(errorIn(body));
      if (kind === COPY_DONE || kind === COMMAND_COMPLETE)
        throw this.#connection.explain(new Error("the server ended the stream"));
      this.#hasStarted = true;
    }
    return undefined;
  }

  /** False if nothing came in that time. */
  async wait(milliseconds: number): Promise<boolean> {
    if (this.#socket.destroyed)
      throw this.#connection.explain(new Error("the connection was lost"));
    let timer: NodeJS.Timeout | undefined;
    const hasCome = await new Promise<boolean>((resolve) => {
      this.#wake = () => resolve(true);
      timer = setTimeout(resolve, milliseconds, false);
    });
    clearTimeout(timer);
    return hasCome;
  }

  /** Only `flushed` moves the slot. */
  sendStatus({ flushed = NO_LSN, wantsReply = false } = {}): void {
    if (!this.#hasStarted || !this.#socket.writable) return;
    const fields = [this.received, flushed, NO_LSN, NO_LSN, wantsReply ? "01" : "00"];
    this.#socket.write(
      Buffer.concat([Buffer.from("d\0\0\0\u0026r"), Buffer.from(fields.join(""), "hex")]),
    );
  }

  /** Waits for the server to hang up: by then it has taken the last acknowledgement, and freed the slot. */
  async [Symbol.asyncDispose](): Promise<void> {
    clearInterval(this.#timer);
    if (this.#socket.writable) this.#socket.write(TERMINATE);
    for (
      const deadline = performance.now() + GOODBYE_MS;
      !this.#socket.destroyed && performance.now() < deadline;
    ) {
      while (this.#socket.read() !== null);
      if (!this.#socket.destroyed) await this.wait(100);
    }
    await this.#connection.close();
  }

  #holds(length: number): boolean {
    const missing = length - (this.#bytes.length - this.#at);
    if (missing <= 0) return true;
    // Asking for a size makes the socket gather a long message, which is then copied once.
    const more = this.#socket.read(
      missing > this.#socket.readableLength ? missing : undefined,
    ) as Buffer | null;
    if (!more) return false;
    this.#bytes =
      this.#at === this.#bytes.length
        ? more
        : Buffer.concat([this.#bytes.subarray(this.#at), more]);
    this.#at = 0;
    return this.#bytes.length >= length;
  }
}
