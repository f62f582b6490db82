import { TextDecoder } from "node:util";
import { Connection } from "../connection.ts";
import type { Access } from "../login.ts";
import { identifier } from "../sql-text.ts";

/** Throws for bytes that are no text in its character set. */
export type Decoder = (bytes: Buffer) => string;

/** It has too many characters to ask the server for each. */
export const UNREADABLE_CHARSET = "gb18030";

function strictly(encoding: string): Decoder {
  const decoder = new TextDecoder(encoding, { fatal: true, ignoreBOM: true });
  return (bytes) => decoder.decode(bytes);
}

export const decodeUtf8 = strictly("utf-8");
const decodeUtf16 = strictly("utf-16le");
const decodeUtf16be: Decoder = (bytes) => decodeUtf16(Buffer.from(bytes).swap16());

function decodeUtf32(bytes: Buffer): string {
  let text = "";
  for (let at = 0; at < bytes.length; at += 4) text += String.fromCodePoint(bytes.readUInt32BE(at));
  return decodeUtf16(Buffer.from(text, "utf16le"));
}

const KNOWN: Record<string, Decoder> = {
  utf8mb4: decodeUtf8,
  utf8mb3: decodeUtf8,
  utf8: decodeUtf8,
  binary: decodeUtf8,
  ucs2: decodeUtf16be,
  utf16: decodeUtf16be,
  utf16le: decodeUtf16,
  utf32: decodeUtf32,
  [UNREADABLE_CHARSET]: (bytes) => {
    if (bytes.every((byte) => byte < 0x80)) return bytes.toString();
    throw new RangeError(`its character set is ${UNREADABLE_CHARSET}`);
  },
};

/** The server's own table, since MySQL's differ from the standards of the same names. */
async function learn(access: Access, charset: string, longest: number): Promise<Decoder> {
  await using connection = await Connection.open(access, `read the character set ${charset}`);
  // Only EUC-JP has characters of three bytes, and they start with 0x8f.
  const rows = await connection.rows(`
    with recursive bytes (n) as (select 0 union all select n + 1 from bytes where n < 255),
      pairs (n) as (select a.n * 256 + b.n from bytes a, bytes b where a.n >= 128),
      codes (n) as (
        select n from bytes union all select n from pairs where ${longest} > 1
        union all select n + ${0x8f_00_00} from pairs where ${longest} > 2)
    select n, convert(char(n using ${identifier(charset)}) using utf8mb4) from codes`);
  const characters = new Map(rows.map(([code, character]) => [Number(code), character]));
  return (bytes) => {
    let [text, code] = ["", 0];
    for (const byte of bytes) {
      code = code * 256 + byte;
      const character = characters.get(code);
      if (character) [text, code] = [text + character, 0];
    }
    if (code > 0) throw new RangeError(`it is not valid ${charset}`);
    return text;
  };
}

/** Turns logged text into what the server would send a client that asks for Unicode. */
export class Charsets {
  readonly #access: Access;
  readonly #byCollation: Map<number, string[]>;
  readonly #decoders = new Map(Object.entries(KNOWN));

  static async of(access: Access, connection: Connection): Promise<Charsets> {
    const rows = await connection.rows(`
      select id, character_set_name, maxlen
      from information_schema.collations join information_schema.character_sets using (character_set_name)`);
    return new Charsets(access, new Map(rows.map(([id, ...charset]) => [Number(id), charset])));
  }

  private constructor(access: Access, byCollation: Map<number, string[]>) {
    this.#access = access;
    this.#byCollation = byCollation;
  }

  async decoder(collation: number | undefined): Promise<Decoder> {
    if (collation === undefined) return decodeUtf8;
    const [charset, longest] = this.#byCollation.get(collation) ?? [];
    if (!charset) throw new RangeError(`the server has no collation ${collation}`);
    const decoder =
      this.#decoders.get(charset) ?? (await learn(this.#access, charset, Number(longest)));
    this.#decoders.set(charset, decoder);
    return decoder;
  }
}
