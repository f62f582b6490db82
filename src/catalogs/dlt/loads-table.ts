import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import type { Engine } from "../../engine/engine.ts";
import { quoteName } from "../../engine/sql.ts";
import { shownPath } from "../../manifest/text-file.ts";
import { RowprintError } from "../../model/errors.ts";
import { timestampAt } from "../../model/time.ts";
import { type Server, serverName } from "../../sources/postgres/url.ts";
import { type DltLoad, startOf } from "./packages.ts";

type Row = (string | null)[];

/** The same in DuckDB and PostgreSQL. */
const query = (table: string) =>
  `select load_id, schema_name, status::text, floor(extract(epoch from inserted_at) * 1000)::bigint::text from ${table}`;

function loadOf([id, schema, status, milliseconds]: Row): DltLoad[] {
  if (!id || !milliseconds) return [];
  const endedAt = timestampAt(Number(milliseconds));
  const startedAt = startOf(id) ?? endedAt;
  return [
    {
      id,
      schema: schema ?? undefined,
      hasFailed: status !== "0",
      startedAt: startedAt < endedAt ? startedAt : endedAt,
      endedAt,
      tables: { completed: [], failed: [] },
    },
  ];
}

/** Reads `_dlt_loads` in destinations, and writes nothing there. */
export class LoadsTables implements AsyncDisposable {
  readonly #signal: AbortSignal;
  #engine: Engine | undefined;
  /** So that hundreds of pipelines do not each wait for a server that is down, or a file that is held. */
  readonly #unreachable = new Map<string, RowprintError>();

  constructor(signal: AbortSignal) {
    this.#signal = signal;
  }

  async #read(place: string, rows: () => Promise<Row[]>): Promise<DltLoad[]> {
    const earlier = this.#unreachable.get(place);
    if (earlier) throw earlier;
    try {
      return (await rows()).flatMap(loadOf);
    } catch (error) {
      if (error instanceof RowprintError && ["connection", "busy"].includes(error.code))
        this.#unreachable.set(place, error);
      throw error;
    }
  }

  inDuckDb(path: string, schema: string): Promise<DltLoad[]> {
    return this.#read(path, async () => {
      if (!existsSync(path))
        throw new RowprintError("source", `there is no file ${shownPath(path)}`);
      const { Attachment } = await import("../../sinks/duckdb/attachment.ts");
      const engine = (this.#engine ??= new (await import("../../engine/engine.ts")).Engine(
        tmpdir(),
      ));
      const file = Attachment.of(path);
      const sql = query(quoteName(file.catalog, schema || "main", "_dlt_loads"));
      const work = () => engine.session((db) => db.texts(sql), this.#signal);
      return file.use(engine, "read", work, this.#signal);
    });
  }

  inPostgres(server: Server, schema: string): Promise<DltLoad[]> {
    return this.#read(serverName(server), async () => {
      const { Connection } = await import("../../sources/postgres/connection.ts");
      const access = { server, role: "source", signal: this.#signal } as const;
      await using connection = await Connection.open(access, "read _dlt_loads");
      const table = quoteName(schema || "public", "_dlt_loads");
      const rows = await connection.rows<{ row: Row }>(
        `select array[a, b, c, d] as row from (${query(table)}) loads(a, b, c, d)`,
      );
      return rows.map(({ row }) => row);
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#engine?.[Symbol.asyncDispose]();
  }
}
