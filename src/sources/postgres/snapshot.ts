import { RowprintError } from "../../model/errors.ts";
import { Connection } from "./connection.ts";
import { LOCK_NOT_AVAILABLE, sqlState, TOO_MANY_CONNECTIONS } from "./errors.ts";
import type { Access } from "./login.ts";
import { beginReading, type Session } from "./session.ts";
import { literal } from "./sql-text.ts";
import { missedCreation, missedRewrite } from "./storage.ts";

const LOCK_ATTEMPTS = 5;
const HELPER_LOCK_TIMEOUT = "1s";

function snapshotLost(task: string, reason: string, cause?: unknown): RowprintError {
  return new RowprintError("connection", `Cannot ${task}: ${reason}`, {
    hint: "Run the load again; it takes a new snapshot.",
    cause,
  });
}

/**
 * Begins a transaction that holds a snapshot, and a share lock on every table behind `from`.
 * LOCK TABLE would lock first, but takes no query, materialized view or column-level grant; so
 * this locks by planning, and starts again if a table changed between the snapshot and the lock.
 */
export async function beginLocked(
  connection: Connection,
  session: Session,
  { from, filter, task }: { from: string; filter?: string; task: string },
): Promise<void> {
  for (let attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
    await beginReading(connection, session);
    await connection.run(`explain select from ${from}`);
    if (filter) await connection.run(`explain select from ${from} where (${filter})`);
    if (!(await missedRewrite(connection)) && !(await missedCreation(connection))) return;
    await connection.run("rollback");
  }
  throw snapshotLost(task, "its tables keep being rewritten");
}

export interface SnapshotOptions {
  access: Access;
  session: Session;
  task: string;
  /** Statements that give a further connection the holder's settings. */
  setUp?: string;
  warn(message: string): void;
}

export interface Lease extends AsyncDisposable {
  connection: Connection;
}

/**
 * Lends out connections that all see one snapshot: the one that holds it if that is free, else a
 * helper that lives for one lease.
 */
export class SharedSnapshot implements AsyncDisposable {
  readonly #holder: Connection;
  readonly #id: string;
  readonly #options: SnapshotOptions;
  readonly #helpers = new Set<Connection>();
  readonly #waiting: (() => void)[] = [];
  #isHolderLent = false;
  #mayOpenHelpers = true;

  static async export(holder: Connection, options: SnapshotOptions): Promise<SharedSnapshot> {
    const { id } = await holder.row<{ id: string }>("select pg_export_snapshot() as id");
    return new SharedSnapshot(holder, id, options);
  }

  private constructor(holder: Connection, id: string, options: SnapshotOptions) {
    this.#holder = holder;
    this.#id = id;
    this.#options = options;
  }

  /** A connection that has the locks to run `query`. */
  async lease(query: string): Promise<Lease> {
    if (this.#isHolderLent && this.#mayOpenHelpers) {
      try {
        return await this.#leaseHelper(query);
      } catch (error) {
        this.#doWithoutHelpers(error);
      }
    }
    return this.#leaseHolder();
  }

  /** Call it after reading: had the holder died meanwhile, its locks would have kept nobody out. */
  async confirm({ connection }: Lease): Promise<void> {
    if (!(await missedRewrite(connection))) return;
    throw snapshotLost(this.#options.task, "a table was truncated or rewritten during the read");
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#mayOpenHelpers = false;
    await Promise.all([this.#holder, ...this.#helpers].map((each) => each.close()));
  }

  async #leaseHolder(): Promise<Lease> {
    if (this.#isHolderLent) await new Promise<void>((resolve) => this.#waiting.push(resolve));
    this.#isHolderLent = true;
    return {
      connection: this.#holder,
      [Symbol.asyncDispose]: async () => {
        const next = this.#waiting.shift();
        this.#isHolderLent = next !== undefined;
        next?.();
      },
    };
  }

  async #leaseHelper(query: string): Promise<Lease> {
    const { access, session, task, setUp } = this.#options;
    const connection = await Connection.open(access, task);
    this.#helpers.add(connection);
    const release = () => connection.close().then(() => void this.#helpers.delete(connection));
    try {
      await beginReading(connection, session);
      await connection
        .run(`set transaction snapshot ${literal(this.#id)}`)
        .catch((error: unknown) => {
          if (!sqlState(error)) throw error;
          throw snapshotLost(task, "the session that held the snapshot has ended", error);
        });
      if (setUp) await connection.run(setUp);
      // An ALTER that waits for the holder blocks every newcomer, and the holder waits for us. The
      // server cannot see that deadlock, so a helper takes its locks with a time limit.
      await connection.run(`set local lock_timeout = '${HELPER_LOCK_TIMEOUT}'; explain ${query}`);
      return { connection, [Symbol.asyncDispose]: release };
    } catch (error) {
      await release();
      throw error;
    }
  }

  /** The holder alone can finish the read, more slowly. Rethrows an error that it would share. */
  #doWithoutHelpers(error: unknown): void {
    const state = sqlState(error);
    if (state !== LOCK_NOT_AVAILABLE && state !== TOO_MANY_CONNECTIONS) throw error;
    if (!this.#mayOpenHelpers) return;
    this.#mayOpenHelpers = false;
    const reason =
      state === LOCK_NOT_AVAILABLE
        ? "another session is waiting to change the table"
        : "the server has no more connections to give";
    this.#options.warn(`Going on to ${this.#options.task} over one connection: ${reason}.`);
  }
}
