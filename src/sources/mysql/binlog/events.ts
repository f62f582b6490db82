import { type Timestamp, timestampAt } from "../../../model/time.ts";
import type { Quoting } from "../sql-text.ts";
import { Fields } from "./fields.ts";
import type { Gtid } from "./gtids.ts";

export const EVENT = {
  query: 2,
  rotate: 4,
  description: 15,
  loadQuery: 18,
  tableMap: 19,
  incident: 26,
  heartbeat: 27,
  insert: 30,
  update: 31,
  delete: 32,
  gtid: 33,
  anonymousGtid: 34,
  xaPrepare: 38,
  partialUpdate: 39,
  compressed: 40,
  heartbeatV2: 41,
  taggedGtid: 42,
} as const;

/** A shutdown, a statement's variables and files, a commit, comments, and a group's bookkeeping. */
const INERT = new Set([3, 5, 9, 11, 13, 14, 15, 16, 17, 28, 29, 35, 36, 37]);
const IGNORABLE_FLAG = 0x80;

export interface LogEvent {
  type: number;
  flags: number;
  /** In the file, with its header and checksum. */
  length: number;
  body: Buffer;
  /** Of the server that wrote its file, which may since have been upgraded. */
  version: string;
}

export const changesNoRow = ({ type, flags }: LogEvent) =>
  INERT.has(type) || (flags & IGNORABLE_FLAG) !== 0;

/** What the event that opens a transaction says of it. */
export interface Opening {
  gtid: Gtid | undefined;
  committedAt: Timestamp;
  /** Of all its events, this one too. */
  length: number;
}

function instantOf(micros: bigint): Timestamp {
  return timestampAt(Number(micros / 1000n), String(micros % 1000n).padStart(3, "0"));
}

const uuidOf = (bytes: Buffer) =>
  bytes.toString("hex").replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");

export function openingOf({ type, body }: LogEvent): Opening {
  const fields = new Fields(body);
  if (type === EVENT.taggedGtid) return taggedOpening(fields);
  const [uuid, number] = [fields.skip(1).bytes(16), fields.big(8)];
  const here = fields.skip(17).big(7);
  // The top bit says that the time on the server where it first committed follows.
  const original = here >> 55n ? fields.big(7) : 0n;
  return {
    gtid: type === EVENT.gtid ? { origin: uuidOf(uuid), number } : undefined,
    committedAt: instantOf(original || BigInt.asUintN(55, here)),
    length: fields.packed(),
  };
}

/** Each field follows its number. An integer has one more byte for each low bit that is set in its first. */
function taggedOpening(fields: Fields): Opening {
  function integer(): bigint {
    const first = fields.unsigned(1);
    let more = 0;
    while ((first >> more) & 1) more++;
    const rest = more > 0 ? fields.big(more) : 0n;
    return more === 8 ? rest : ((rest << 8n) | BigInt(first)) >> BigInt(more + 1);
  }
  const integers = (count: number) => Array.from({ length: count }, integer);
  const field = { uuid: 1, number: 2, tag: 3, here: 6, original: 7, length: 8 };
  const values = new Map<number, bigint>();
  let origin = "";
  integers(3);
  while (!values.has(field.length)) {
    const id = Number(integer());
    if (id === field.uuid) origin = uuidOf(Buffer.from(integers(16).map(Number)));
    else if (id === field.tag) origin += `:${fields.bytes(Number(integer())).toString()}`;
    else values.set(id, integer());
  }
  const value = (name: keyof typeof field) => values.get(field[name]) ?? 0n;
  return {
    // The lowest bit is the sign.
    gtid: { origin, number: value("number") >> 1n },
    committedAt: instantOf(value("original") || value("here")),
    length: Number(value("length")),
  };
}

export interface Query {
  /** The session's default. */
  database: string;
  text: Buffer;
  /** Of the client, in whose character set the text is. */
  collation: number | undefined;
  quoting: Quoting;
}

const STATUS = { flags: 0, sqlMode: 1, autoIncrement: 3, charsets: 4, catalog: 6 };
const SQL_MODE = { ansiQuotes: 1 << 2, noBackslashEscapes: 1 << 20 };

export function queryOf({ type, body }: LogEvent): Query {
  const fields = new Fields(body);
  const [databaseLength, statusLength] = [fields.skip(8).unsigned(1), fields.skip(2).unsigned(2)];
  const status = new Fields(fields.skip(type === EVENT.loadQuery ? 13 : 0).bytes(statusLength));
  let sqlMode = 0;
  let collation: number | undefined;
  // The server writes these first, and the character sets last of them.
  while (status.hasMore && collation === undefined) {
    const code = status.unsigned(1);
    if (code === STATUS.flags || code === STATUS.autoIncrement) status.skip(4);
    else if (code === STATUS.sqlMode) sqlMode = status.bytes(8).readUInt32LE();
    else if (code === STATUS.catalog) status.skip(status.unsigned(1));
    else if (code === STATUS.charsets) collation = status.unsigned(2);
    else break;
  }
  return {
    database: fields.bytes(databaseLength).toString(),
    text: fields.skip(1).bytes(),
    collation,
    quoting: {
      ansiQuotes: (sqlMode & SQL_MODE.ansiQuotes) !== 0,
      backslashEscapes: (sqlMode & SQL_MODE.noBackslashEscapes) === 0,
    },
  };
}
