import { setTimeout as sleep } from "node:timers/promises";
import type { Connection } from "../connection.ts";
import { atOf } from "./position.ts";

const POLL_MS = 50;

/** Only flushed WAL is decoded, and an asynchronous commit is flushed within three delays of the WAL writer. */
export async function committedEnd(connection: Connection): Promise<string> {
  const { inserted, delay } = await connection.row<{ inserted: string; delay: number }>(
    "select pg_current_wal_insert_lsn()::text as inserted, setting::int as delay from pg_settings where name = 'wal_writer_delay'",
  );
  const deadline = performance.now() + 3 * delay;
  let end = await flushedEnd(connection);
  while (end < atOf(inserted) && performance.now() < deadline)
    end = await sleep(POLL_MS).then(() => flushedEnd(connection));
  return end;
}

export async function flushedEnd(connection: Connection): Promise<string> {
  return atOf(
    (await connection.row<{ lsn: string }>("select pg_current_wal_flush_lsn()::text as lsn")).lsn,
  );
}
