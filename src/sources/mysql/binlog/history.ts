import type { Connection } from "../connection.ts";
import type { Access } from "../login.ts";
import { createdAt } from "./dump.ts";
import { endOf, filesOf, type LogEnd, type Variables, variablesOf } from "./facts.ts";
import { GtidSet } from "./gtids.ts";
import {
  comparePlaces,
  FILE_START,
  nativeOf,
  type Place,
  type Position,
  positionOf,
} from "./position.ts";

/** Where `show binlog events` describes an event. */
const EVENT_INFO = 5;

/** The log that a server has now, and where saved positions are in it. */
export class History {
  readonly variables: Variables;
  readonly end: LogEnd;
  readonly #access: Access;
  readonly #connection: Connection;
  readonly #files: Place[];
  readonly #created = new Map<string, number>();

  /** It uses the connection, and does not close it. */
  static async of(access: Access, connection: Connection): Promise<History> {
    const [variables, end] = [await variablesOf(connection), await endOf(connection)];
    return new History(access, connection, variables, end, await filesOf(connection));
  }

  private constructor(
    access: Access,
    connection: Connection,
    variables: Variables,
    end: LogEnd,
    files: Place[],
  ) {
    this.#access = access;
    this.#connection = connection;
    this.variables = variables;
    this.end = end;
    this.#files = files;
  }

  /** The lowest era in which this log's places sort after all of these positions. */
  async eraAfter(saved: Position[]): Promise<number> {
    let era = 0;
    for (const position of saved)
      era = Math.max(era, position.era + ((await this.#whyNotHere(position)) ? 1 : 0));
    return era;
  }

  async positionAt({ file, offset }: Place, gtids: string, era: number): Promise<Position> {
    const created = await this.#createdAt(file);
    return positionOf({
      era,
      server: this.#server,
      file,
      created,
      offset,
      gtids: new GtidSet(gtids).toString(),
    });
  }

  /** Where to read on from in this log, or why that cannot be done. */
  async locate(saved: Position): Promise<Position | { gap: string }> {
    const gap = await this.#whyNotHere(saved);
    if (!gap) return saved;
    if (saved.server === this.#server) return { gap };
    if (!saved.gtids || this.variables["gtid_mode"] !== "ON")
      return { gap: `${gap}, and only with gtid_mode = ON can a position move between servers` };

    const loaded = new GtidSet(saved.gtids);
    if (!new GtidSet(this.end.gtids).covers(loaded))
      return { gap: `${gap}, which lacks some of the loaded transactions ${saved.gtids}` };
    for (const { file } of this.#files.toReversed()) {
      if (loaded.covers(await this.#gtidsBefore(file)))
        return this.positionAt({ file, offset: FILE_START }, saved.gtids, saved.era + 1);
    }
    return { gap: `${gap}, which has purged transactions that follow ${saved.gtids}` };
  }

  get #server(): string {
    return this.variables["server_uuid"] ?? "";
  }

  async #whyNotHere(saved: Position): Promise<string | undefined> {
    if (saved.server !== this.#server)
      return `this is another server (${this.#server}, not ${saved.server})`;
    if (comparePlaces(saved, this.end) > 0)
      return `the server's log ends at ${nativeOf(this.end)}, so it was reset or restored`;
    const end = this.#files.find(({ file }) => file === saved.file);
    if (!end)
      return `the server has purged its log before ${this.#files[0]?.file} (see binlog_expire_logs_seconds)`;
    const isSame =
      saved.offset <= end.offset && saved.created === (await this.#createdAt(saved.file));
    return isSame
      ? undefined
      : `${saved.file} is no longer the same file, so the log was reset or restored`;
  }

  async #createdAt(file: string): Promise<number> {
    const created = this.#created.get(file) ?? (await createdAt(this.#access, file));
    this.#created.set(file, created);
    return created;
  }

  /** A file's second event lists them. */
  async #gtidsBefore(file: string): Promise<GtidSet> {
    const event = await this.#connection.row(
      `show binlog events in '${file.replaceAll("'", "''")}' limit 1, 1`,
    );
    return new GtidSet(event[EVENT_INFO] ?? "");
  }
}
