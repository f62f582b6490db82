import { isAscii } from "node:buffer";
import { timestampAt } from "../../../model/time.ts";
import type { Values } from "../../change-log.ts";

// The fields of pgoutput's messages, in version 1 of its protocol.

const EPOCH_MICROS = 946_684_800_000_000n;
const [NULL, UNCHANGED] = Buffer.from("nu");

export interface LoggedColumn {
  name: string;
  typeOid: number;
  modifier: number;
}

export class Fields {
  readonly #bytes: Buffer;
  #at: number;

  constructor(bytes: Buffer, at: number) {
    this.#bytes = bytes;
    this.#at = at;
  }

  skip(length: number): this {
    this.#at += length;
    return this;
  }

  letter(): string {
    return String.fromCharCode(this.#bytes.readUInt8(this.#at++));
  }

  number(): number {
    return this.#bytes.readUInt32BE((this.#at += 4) - 4);
  }

  /** As in a position. */
  lsn(): string {
    return this.#bytes.toString("hex", this.#at, (this.#at += 8));
  }

  time(): string {
    const micros = this.#bytes.readBigInt64BE((this.#at += 8) - 8) + EPOCH_MICROS;
    return timestampAt(Number(micros / 1000n), String(micros % 1000n).padStart(3, "0"));
  }

  /** What follows the oid in a Relation message. */
  columns(): LoggedColumn[] {
    this.#name();
    this.#name();
    return Array.from({ length: this.skip(1).#count() }, () => ({
      name: this.skip(1).#name(),
      typeOid: this.number(),
      modifier: this.number() | 0,
    }));
  }

  values(): Values {
    const values: Values = [];
    // Decoding a row once is several times as quick, and in ASCII a byte's place is its character's.
    const [start, rest] = [this.#at, this.#bytes.subarray(this.#at)];
    const ascii = isAscii(rest) ? rest.toString("latin1") : undefined;
    for (let left = this.#count(); left > 0; left--) {
      const kind = this.#bytes[this.#at++];
      if (kind === NULL || kind === UNCHANGED) {
        values.push(kind === NULL ? null : undefined);
      } else {
        const length = this.number();
        const from = (this.#at += length) - length - start;
        values.push(
          ascii?.slice(from, from + length) ?? rest.toString("utf8", from, from + length),
        );
      }
    }
    return values;
  }

  #count(): number {
    return this.#bytes.readUInt16BE((this.#at += 2) - 2);
  }

  #name(): string {
    const start = this.#at;
    this.#at = this.#bytes.indexOf(0, start) + 1;
    return this.#bytes.toString("utf8", start, this.#at - 1);
  }
}
