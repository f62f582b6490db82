import type { Socket } from "node:net";

const HEADER_BYTES = 4;
/** A payload of this length goes on in the next packet. */
const LONGEST_PAYLOAD = 0xff_ff_ff;
const MAX_WAITING_BYTES = 2 << 20;

export const ERROR_PACKET = 0xff;
/** The bytes of a length that follow these first bytes. */
export const LENGTH_BYTES: Record<number, number> = { 0xfc: 2, 0xfd: 3, 0xfe: 8 };

/** A row may start with the same byte, but is then longer. */
export function isEndPacket(packet: Buffer): boolean {
  return packet[0] === 0xfe && packet.length < 9;
}

/**
 * The replies to one command, read from the driver's socket: the driver makes an object of every
 * row and value, and does not decode the binary log. Disposing gives the socket back.
 */
export class Packets implements Disposable {
  readonly #socket: Socket;
  readonly #driversListeners: ((bytes: Buffer) => void)[];
  /** Received, and not yet joined to `#buffer`. */
  #chunks: Buffer[] = [];
  #chunkBytes = 0;
  #buffer: Buffer = Buffer.alloc(0);
  #start = 0;
  /** The parts so far of a payload that spans packets. */
  #parts: Buffer[] = [];
  #wake = () => {};

  constructor(socket: Socket, command: Buffer) {
    this.#socket = socket;
    this.#driversListeners = socket.listeners("data") as ((bytes: Buffer) => void)[];
    socket.removeAllListeners("data").on("data", this.#receive).on("close", this.#onClose);
    for (let number = 0; number * LONGEST_PAYLOAD <= command.length; number++) {
      const part = command.subarray(number * LONGEST_PAYLOAD, (number + 1) * LONGEST_PAYLOAD);
      const header = Buffer.alloc(HEADER_BYTES, number);
      header.writeUIntLE(part.length, 0, 3);
      socket.write(Buffer.concat([header, part]));
    }
  }

  /** The next payload, if all of it has arrived. Its bytes are never overwritten. */
  take(): Buffer | undefined {
    while (this.#has(HEADER_BYTES)) {
      const length = this.#buffer.readUIntLE(this.#start, 3);
      if (!this.#has(HEADER_BYTES + length)) break;
      const from = this.#start + HEADER_BYTES;
      this.#start = from + length;
      const payload = this.#buffer.subarray(from, this.#start);
      if (length < LONGEST_PAYLOAD && this.#parts.length === 0) return payload;
      this.#parts.push(payload);
      if (length < LONGEST_PAYLOAD) return Buffer.concat(this.#parts.splice(0));
    }
    return undefined;
  }

  /** Call it once `take` gives nothing. False if no byte came in time. */
  async wait(milliseconds?: number): Promise<boolean> {
    if (this.#socket.destroyed)
      throw this.#socket.errored ?? new Error("The connection was closed");
    this.#socket.resume();
    let timer: NodeJS.Timeout | undefined;
    const hasNews = await new Promise<boolean>((resolve) => {
      this.#wake = () => resolve(true);
      if (milliseconds !== undefined) timer = setTimeout(resolve, milliseconds, false);
    });
    clearTimeout(timer);
    return hasNews;
  }

  [Symbol.dispose](): void {
    this.#socket.off("data", this.#receive).off("close", this.#onClose);
    for (const listener of this.#driversListeners) this.#socket.on("data", listener);
    this.#socket.resume();
  }

  readonly #onClose = () => this.#wake();

  readonly #receive = (bytes: Buffer) => {
    this.#chunks.push(bytes);
    this.#chunkBytes += bytes.length;
    if (this.#chunkBytes >= MAX_WAITING_BYTES) this.#socket.pause();
    this.#wake();
  };

  /** Joins chunks only once they are enough, so that a long payload is copied once. */
  #has(bytes: number): boolean {
    const joined = this.#buffer.length - this.#start;
    if (joined >= bytes) return true;
    if (joined + this.#chunkBytes < bytes) return false;
    this.#buffer = Buffer.concat([this.#buffer.subarray(this.#start), ...this.#chunks]);
    this.#chunks = [];
    this.#start = this.#chunkBytes = 0;
    return true;
  }
}
