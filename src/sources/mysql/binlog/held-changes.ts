const MOST_BYTES = 16 << 20;

/**
 * A transaction's changes, kept back until it ends. One that also wrote to a table without
 * transactions is logged with the rows that it rolled back.
 */
export class HeldChanges {
  #waiting: (() => void)[] = [];
  #bytes = 0;
  #released = 0;
  readonly #savepoints = new Map<string, number>();

  get count(): number {
    return this.#released + this.#waiting.length;
  }

  /** A large transaction is let through early, so that memory stays bounded. */
  add(bytes: number, give: () => void): void {
    this.#waiting.push(give);
    this.#bytes += bytes;
    if (this.#bytes > MOST_BYTES) this.release();
  }

  mark(savepoint: string): void {
    this.#savepoints.set(savepoint, this.count);
  }

  /** False if some of those changes were let through. A savepoint before the first change is not logged. */
  rollBack(savepoint: string | undefined): boolean {
    const kept =
      (savepoint === undefined ? 0 : (this.#savepoints.get(savepoint) ?? 0)) - this.#released;
    if (kept >= 0) this.#waiting.splice(kept);
    return kept >= 0;
  }

  release(): void {
    for (const give of this.#waiting) give();
    this.#released = this.count;
    this.#waiting = [];
    this.#bytes = 0;
  }
}
