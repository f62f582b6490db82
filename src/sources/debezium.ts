import { z } from "zod";
import { RowprintError } from "../model/errors.ts";
import { type SourceStamp, stampField } from "./batch.ts";
import { membersOf } from "./json-text.ts";
import type { Place, Spool } from "./spool.ts";

const OPERATIONS = { r: "read", c: "insert", u: "update", d: "delete", t: "truncate" } as const;

/** What stands for a large value that did not change: as text, as bytes, or in an array. */
const UNAVAILABLE =
  /^\[?\s*"(__debezium_unavailable_value|X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==)"\s*\]?$/;

const time = z.number().min(0).max(8e15).nullish();
const name = z.union([z.string(), z.number()]).nullish();
const Envelope = z.object({
  op: z.enum(["r", "c", "u", "d", "t", "m"]),
  ts_ms: time,
  source: z
    .object({
      ts_ms: time,
      ts_us: time,
      db: name,
      schema: name,
      table: name,
      txId: name,
      gtid: name,
    })
    .nullish(),
  transaction: z.object({ id: name }).nullish(),
});
type Envelope = z.infer<typeof Envelope>;
type Members = ReturnType<typeof membersOf>;

const plain = (key: string) => key.toLowerCase().replaceAll(/[\s_-]/g, "");

function parsed(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

function faultOf({ issues }: z.ZodError): string {
  const path = issues[0]?.path.join(".") ?? "";
  if (path === "" || path === "op")
    return "it is not a change envelope with an op of r, c, u, d or t";
  return `its "${path}" is not ${/ts_.s$/.test(path) ? "a number, counted from 1970" : "as Debezium writes it"}`;
}

function changedAt({ source, ts_ms }: Envelope): string | undefined {
  const micros = source?.ts_us ?? (source?.ts_ms ?? ts_ms ?? Number.NaN) * 1000;
  if (!Number.isSafeInteger(micros)) return undefined;
  const rest = String(micros % 1000).padStart(3, "0");
  return new Date(Math.floor(micros / 1000)).toISOString().replace("Z", `${rest}Z`);
}

function record(members: Members, stamps: Partial<Record<SourceStamp, unknown>>): string {
  const own = Object.entries(stamps).flatMap(([stamp, value]): Members =>
    value === undefined ? [] : [[stampField(stamp as SourceStamp), JSON.stringify(value)]],
  );
  return `{${[...members, ...own].map(([key, value]) => `${JSON.stringify(key)}:${value}`).join(",")}}`;
}

/** Turns one table's Debezium envelopes into the records of a change log. */
export class DebeziumReader {
  readonly #key: Set<string>;
  #table: string | undefined;

  constructor(key: string[]) {
    // A key inside an object comes with all of that object.
    this.#key = new Set(
      key.flatMap((column) => [column, column.split(/\.|__/)[0] ?? ""]).map(plain),
    );
  }

  #keyOf(members: Members): Members {
    return members.filter(([column]) => this.#key.size === 0 || this.#key.has(plain(column)));
  }

  #requireOneTable({ source }: Envelope, { file, line }: Place): void {
    if (!source?.table) return;
    const table = [source.db, source.schema, source.table].filter(Boolean).join(".");
    if ((this.#table ??= table) === table) return;
    throw new RowprintError(
      "bad_data",
      `${file}, line ${line}: a change of ${table} is among those of ${this.#table}`,
      {
        hint: "Give each table's changes files of their own.",
      },
    );
  }

  add(spool: Spool, place: Place, json: string): void {
    const whole = parsed(json);
    const isWrapped = typeof whole === "object" && whole !== null && "payload" in whole;
    const payload = isWrapped ? whole.payload : whole;
    // Kafka's tombstones, and messages that change no row.
    if (payload === null) return;
    if (whole === undefined) return spool.reject(place, json, "it is not valid JSON");
    const { data: envelope, error } = Envelope.safeParse(payload);
    if (error) return spool.reject(place, json, faultOf(error));
    if (envelope.op === "m") return;
    this.#requireOneTable(envelope, place);

    const parts = new Map(membersOf(isWrapped ? new Map(membersOf(json)).get("payload") : json));
    const [before, after] = [membersOf(parts.get("before")), membersOf(parts.get("after"))];
    const op = OPERATIONS[envelope.op];
    if (op !== "truncate" && (op === "delete" ? before : after).length === 0)
      return spool.reject(
        place,
        json,
        `it has no row in "${op === "delete" ? "before" : "after"}"`,
      );

    const stamps = {
      changed_at: changedAt(envelope),
      position: `${place.file}:${String(place.record).padStart(12, "0")}`,
      transaction: (
        envelope.source?.txId ??
        envelope.source?.gtid ??
        envelope.transaction?.id
      )?.toString(),
    };
    const oldKey = this.#keyOf(before);
    if (op === "truncate" || op === "delete")
      return spool.add(place, record(op === "delete" ? oldKey : [], { ...stamps, op }));

    const known = after.filter(([, value]) => !UNAVAILABLE.test(value));
    const values = new Map(known);
    const movesKey =
      op === "update" &&
      this.#key.size > 0 &&
      oldKey.some(([column, value]) => value !== "null" && (values.get(column) ?? value) !== value);
    if (movesKey) spool.add(place, record(oldKey, { ...stamps, op: "delete" }));
    const given = op === "update" || known.length < after.length ? [...values.keys()] : undefined;
    spool.add(place, record(known, { ...stamps, op: movesKey ? "insert" : op, given }));
  }
}
