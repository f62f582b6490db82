import { LENGTH_BYTES } from "../packets.ts";

/** Reads an event's fields in order. It throws rather than read past the end. */
export class Fields {
  readonly #bytes: Buffer;
  #at = 0;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  get hasMore(): boolean {
    return this.#at < this.#bytes.length;
  }

  skip(length: number): this {
    this.#advance(length);
    return this;
  }

  bytes(length = this.#bytes.length - this.#at): Buffer {
    return this.#bytes.subarray(this.#advance(length), this.#at);
  }

  /** Little-endian, of up to 6 bytes. */
  unsigned(length: number): number {
    return this.#bytes.readUIntLE(this.#advance(length), length);
  }

  /** Little-endian, of up to 8 bytes. */
  big(length: number): bigint {
    if (length <= 6) return BigInt(this.unsigned(length));
    return BigInt(this.unsigned(4)) | (BigInt(this.unsigned(length - 4)) << 32n);
  }

  /** The protocol's length-encoded integer. */
  packed(): number {
    const first = this.unsigned(1);
    const length = LENGTH_BYTES[first];
    return length ? Number(this.big(length)) : first;
  }

  /** Bytes that follow their packed length. */
  counted(): Buffer {
    return this.bytes(this.packed());
  }

  #advance(length: number): number {
    const from = this.#at;
    this.#at += length;
    if (this.#at > this.#bytes.length) throw new RangeError("an event ends too soon");
    return from;
  }
}
