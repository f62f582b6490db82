import { RowprintError } from "../../../model/errors.ts";
import type { FollowedTable } from "../../change-log.ts";
import { Connection } from "../connection.ts";
import type { Access } from "../login.ts";
import { type Names, tableFacts } from "./facts.ts";
import { type Marks, movedTo, type Position, positionIn } from "./position.ts";
import { gapOf } from "./problems.ts";
import { alteredColumns, breakIn, filledPartitions, lostPartitions, marksOf } from "./unlogged.ts";
import { committedEnd } from "./wal-end.ts";

const SURVEY_MS = 5000;

interface Finding {
  marks: Marks;
  warnings: string[];
  /** Moot if the log has truncated the whole table. */
  ofLostRows: string | undefined;
}

/** Looks in the catalog for what the log does not say of its tables: before it is read, and then now and again. */
export class Watch implements AsyncDisposable {
  /** The tables that the log has truncated since the last report. */
  readonly truncated = new Set<number>();
  readonly #access: Access;
  readonly #names: Names;
  readonly #warn: (message: string) => void;
  readonly #tables: (FollowedTable & { position: Position })[];
  /** What a survey found, to report once the log has been read up to `at`. */
  #found: { at: string; findings: Finding[] } | undefined;
  #dueAt = Number.POSITIVE_INFINITY;
  #surveying = Promise.resolve();
  #failure: { error: unknown } | undefined;

  constructor(access: Access, names: Names, tables: FollowedTable[], warn: (text: string) => void) {
    this.#access = access;
    this.#names = names;
    this.#warn = warn;
    this.#tables = tables.map((table) => ({ ...table, position: positionIn(table.position) }));
  }

  position(table: number, at: string): Position {
    const own = this.#tables[table];
    if (!own) throw new RangeError(`There is no table ${table}`);
    return movedTo(own.position, at);
  }

  /** Gives a place in the log that is past all that was committed before. */
  async survey(connection: Connection): Promise<string> {
    const all = await tableFacts(connection, this.#tables, this.#names);
    const at = await committedEnd(connection);
    const findings = [];
    for (const [index, table] of this.#tables.entries()) {
      const { position, request } = table;
      const facts = all[index];
      const gap = facts && breakIn(position, facts, this.#names.publication);
      if (gap || !facts) throw gapOf(table, gap ?? "the table is gone");
      const isLoaded = (column: string) =>
        !(column in position.columns) || (request.columns?.includes(column) ?? true);
      findings.push({
        marks: marksOf(facts, position),
        warnings: [
          ...alteredColumns(position, facts, isLoaded),
          ...(await filledPartitions(connection, position, facts)),
        ],
        ofLostRows: lostPartitions(position, facts),
      });
    }
    this.#found = { at, findings };
    return at;
  }

  /** Call it between transactions, with how far the log has been read. */
  reach(at: string): void {
    if (this.#failure) throw this.#failure.error;
    if (this.#found && at >= this.#found.at) {
      this.#report(this.#found.findings);
      this.#found = undefined;
      this.#dueAt = performance.now() + SURVEY_MS;
    } else if (performance.now() >= this.#dueAt) {
      this.#dueAt = Number.POSITIVE_INFINITY;
      this.#surveying = this.#surveyAside();
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#surveying;
  }

  #report(findings: Finding[]): void {
    for (const [index, table] of this.#tables.entries()) {
      const { marks, warnings = [], ofLostRows } = findings[index] ?? {};
      const lost = ofLostRows && !this.truncated.has(index) ? [ofLostRows] : [];
      for (const warning of [...warnings, ...lost])
        this.#warn(`${table.stream.address}: ${warning}`);
      table.position = { ...table.position, ...marks };
    }
    this.truncated.clear();
  }

  /** A lock on one table, or a full server, must not hold up the log. */
  async #surveyAside(): Promise<void> {
    try {
      await using connection = await Connection.open(this.#access, "inspect the log's tables");
      await connection.run("set lock_timeout = '1s'");
      await this.survey(connection);
    } catch (error) {
      if (!(error instanceof RowprintError && error.code === "connection"))
        this.#failure = { error };
      this.#dueAt = performance.now() + SURVEY_MS;
    }
  }
}
