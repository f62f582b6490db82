import { formatTable, type TableName } from "../../model/dataset.ts";
import { Connection } from "./connection.ts";
import { DENIED, isServerError, LOCK_TIMEOUT, NO_MORE_CONNECTIONS } from "./errors.ts";
import type { Access } from "./login.ts";
import { tableSql } from "./sql-text.ts";

/** While the lock is waited for, the table's writers wait too. */
const LOCK_WAIT = "set lock_wait_timeout = 1";

/** Reading no row still takes the metadata locks that keep DDL out until the transaction ends. */
async function begin(connection: Connection, from: string): Promise<void> {
  await connection.run("start transaction with consistent snapshot, read only");
  await connection.run(`select 1 from ${from} limit 0`);
}

/** Waits for the table's open writes to end, and keeps new ones out until `unlock tables`. */
async function lockTable(connection: Connection, table: TableName): Promise<void> {
  await connection.run(LOCK_WAIT);
  await connection.run(`lock tables ${tableSql(table)} read`);
}

interface Lease extends Disposable {
  connection: Connection;
}

/** Lends out connections that all see one state of what is read. */
export class SharedSnapshot implements AsyncDisposable {
  readonly #access: Access;
  readonly #connections: [Connection, ...Connection[]];
  readonly #lent = new Set<Connection>();
  readonly #waiting: (() => void)[] = [];

  /** It owns the connection from now on. */
  constructor(access: Access, first: Connection) {
    this.#access = access;
    this.#connections = [first];
  }

  /** With one connection and no lock. */
  beginAlone(from: string): Promise<void> {
    return begin(this.#connections[0], from);
  }

  /**
   * MySQL cannot export a snapshot, so each connection takes its own while the table is locked
   * against writes. `meanwhile` runs under that lock.
   */
  async beginLocked(
    table: TableName,
    lanes: number,
    meanwhile?: () => Promise<void>,
  ): Promise<void> {
    const open = () => Connection.open(this.#access, `read ${formatTable(table)}`);
    await using locker = await open();
    try {
      while (this.#connections.length < lanes) this.#connections.push(await open());
    } catch (error) {
      if (!isServerError(error, NO_MORE_CONNECTIONS)) throw error;
    }
    // An ALTER that waits for the locker blocks the readers, for whom the locker waits.
    for (const connection of this.#connections) await connection.run(LOCK_WAIT);
    await lockTable(locker, table);
    for (const connection of this.#connections) await begin(connection, tableSql(table));
    await meanwhile?.();
    // That this succeeds shows that the lock held throughout.
    await locker.run("unlock tables");
  }

  /** In parallel if the table can be locked for a moment, and otherwise over one connection. */
  async beginParallel(table: TableName, lanes: number): Promise<void> {
    try {
      await this.beginLocked(table, lanes);
    } catch (error) {
      if (!isServerError(error, [...DENIED, ...LOCK_TIMEOUT, ...NO_MORE_CONNECTIONS])) throw error;
      await Promise.all(this.#connections.splice(1).map((each) => each.close()));
      await this.#connections[0].run("set lock_wait_timeout = default");
      await this.beginAlone(tableSql(table));
    }
  }

  async lease(): Promise<Lease> {
    for (;;) {
      const connection = this.#connections.find((each) => !this.#lent.has(each));
      if (!connection) {
        await new Promise<void>((resolve) => this.#waiting.push(resolve));
        continue;
      }
      this.#lent.add(connection);
      return {
        connection,
        [Symbol.dispose]: () => {
          this.#lent.delete(connection);
          this.#waiting.shift()?.();
        },
      };
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.#connections.map((each) => each.close()));
  }
}
