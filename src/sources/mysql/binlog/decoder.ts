import { isAscii } from "node:buffer";
import type { TableName } from "../../../model/dataset.ts";
import type { Changes, FollowedTable } from "../../change-log.ts";
import { gapError } from "../../gap.ts";
import { tokenize } from "../sql-text.ts";
import type { Charsets } from "./charsets.ts";
import { changesNoRow, EVENT, type LogEvent, queryOf } from "./events.ts";
import { HeldChanges } from "./held-changes.ts";
import { imagesOf, type Operation, type ReadTable, RowFormat, tableIdOf } from "./rows.ts";
import { assignment, type Setting } from "./settings.ts";
import { effectOf } from "./statements.ts";
import { columnsOf, tableMapOf } from "./table-map.ts";

export interface Decoding {
  charsets: Charsets;
  nullsZeroDates: boolean;
  /** The server's table names ignore case. */
  foldsNames: boolean;
  warn(message: string): void;
}

export interface Watched {
  index: number;
  table: ReadTable;
  /** The latest that the log gave, which it repeats before each statement. */
  known?: { layout: Buffer; format: RowFormat };
}

/** Turns one transaction's events into changes. What it cannot decode in full stops the read. */
export class TransactionDecoder {
  /** Whether one of the tables may have other columns from here on. */
  hasAltered = false;
  readonly #given: Decoding;
  readonly #tables: Watched[];
  readonly #native: string;
  readonly #changes: Changes;
  readonly #held = new HeldChanges();
  readonly #mapped = new Map<number, { watched: Watched; format: RowFormat }[]>();

  /** `tables` are those that lack this transaction, which starts at `native`. */
  constructor(given: Decoding, tables: Watched[], native: string, changes: Changes) {
    this.#given = given;
    this.#tables = tables;
    this.#native = native;
    this.#changes = changes;
  }

  async take(event: LogEvent): Promise<void> {
    switch (event.type) {
      case EVENT.tableMap:
        return this.#map(event);
      case EVENT.insert:
        return this.#rows(event, "insert");
      case EVENT.update:
        return this.#rows(event, "update");
      case EVENT.delete:
        return this.#rows(event, "delete");
      case EVENT.query:
      case EVENT.loadQuery:
        return this.#statement(event);
      case EVENT.partialUpdate:
        return this.#needs(
          "binlog_row_value_options",
          this.#changedBy(event),
          "only part of a JSON value was logged",
        );
      case EVENT.compressed:
        return this.#needs(
          "binlog_transaction_compression",
          this.#tables,
          "the transaction is compressed",
        );
      case EVENT.xaPrepare: {
        const isOnePhase = event.body[0] === 1;
        if (isOnePhase || this.#held.count === 0) return undefined;
        return this.#refuse(
          this.#tables,
          "an XA transaction was prepared, and may yet roll back",
          "rowprint does not follow two-phase commits.",
        );
      }
      case EVENT.incident:
        return this.#refuse(this.#tables, "the server says that it failed to log some changes");
      default:
        if (changesNoRow(event)) return undefined;
        return this.#refuse(this.#tables, `the log has an event of the unknown type ${event.type}`);
    }
  }

  commit(): void {
    this.#held.release();
  }

  #refuse(tables: Watched[], reason: string, mend?: string): void {
    const names = new Set(tables.map(({ table }) => table.stream.address));
    if (names.size > 0) throw gapError([...names].join(", "), this.#native, reason, mend);
  }

  #needs(setting: Setting, tables: Watched[], reason: string): void {
    this.#refuse(
      tables,
      reason,
      `The server and every session that writes need ${assignment(setting)}.`,
    );
  }

  #among(names: TableName[]): Watched[] {
    const isSame = (a: string, b = "") =>
      a === b || (this.#given.foldsNames && a.toLowerCase() === b.toLowerCase());
    return this.#tables.filter(({ table: { stream } }) =>
      names.some(
        ({ schema, name }) =>
          isSame(schema, stream.table?.schema) && (!name || isSame(name, stream.table?.name)),
      ),
    );
  }

  #changedBy({ body }: LogEvent): Watched[] {
    return this.#mapped.get(tableIdOf(body))?.map(({ watched }) => watched) ?? [];
  }

  async #map({ body, version }: LogEvent): Promise<void> {
    const { id, table, layout } = tableMapOf(body);
    const formats = [];
    for (const watched of this.#among([table])) {
      if (!watched.known?.layout.equals(layout)) {
        const columns = columnsOf(layout, version);
        if (!columns)
          return this.#needs(
            "binlog_row_metadata",
            [watched],
            "rows were logged without their columns' names",
          );
        watched.known = {
          layout: Buffer.from(layout),
          format: await RowFormat.of(columns, watched.table, this.#given),
        };
      }
      formats.push({ watched, format: watched.known.format });
    }
    this.#mapped.set(id, formats);
  }

  #rows(event: LogEvent, op: Operation): void {
    const formats = this.#mapped.get(tableIdOf(event.body));
    if (!formats) throw new RangeError("rows come before their table's description");
    if (formats.length === 0) return;
    const images = imagesOf(event.body, op);
    if (!images)
      return this.#needs(
        "binlog_row_image",
        this.#changedBy(event),
        "rows were logged without some columns",
      );
    // A copy, or each small event would keep all that was received with it in memory.
    const own = Buffer.from(images);
    this.#held.add(event.length, () => {
      for (const { watched, format } of formats)
        for (const values of format.rows(own, op))
          this.#changes.row(watched.index, op, format.columns, values);
    });
  }

  async #textOf(text: Buffer, collation: number | undefined): Promise<string> {
    if (isAscii(text)) return text.toString();
    const decode = await this.#given.charsets.decoder(collation);
    try {
      return decode(text);
    } catch {
      // A binary literal in it is no text, and only its names matter.
      return text.toString();
    }
  }

  /** A dropped column stays in the target, so one that takes its name finds its values there. */
  #warnOfOldRows({ stream, request }: FollowedTable, redefined: string[], added: string[]): void {
    const isIn = (names: string[], name: string) =>
      names.some((each) => each.toLowerCase() === name.toLowerCase());
    const loaded = request.targetTypes.map(([name]) => name);
    const present = stream.columns?.map(({ name }) => name) ?? [];
    const isExcluded = (name: string) =>
      isIn(present, name) && !isIn(request.columns ?? present, name);
    const names = [...redefined, ...added.filter((name) => isIn(loaded, name))].filter(
      (name) => !isExcluded(name),
    );
    if (names.length === 0) return;
    this.#given.warn(
      `ALTER TABLE redefined ${names.join(", ")} in ${stream.address} at ${this.#native}. The log does not say what that did to existing rows: if it changed their values, run with --full-refresh.`,
    );
  }

  async #statement(event: LogEvent): Promise<void> {
    const { database, text, collation, quoting } = queryOf(event);
    const effect = effectOf(tokenize(await this.#textOf(text, collation), quoting), database);
    const tables = "tables" in effect ? this.#among(effect.tables) : [];
    switch (effect.kind) {
      case "savepoint":
        return this.#held.mark(effect.name);
      case "rollback":
        if (this.#held.rollBack(effect.name)) return undefined;
        return this.#refuse(
          this.#tables,
          "a large transaction was logged with rows that it rolled back",
        );
      case "truncate":
        for (const { index } of tables) this.#held.add(0, () => this.#changes.truncate(index));
        return undefined;
      case "replace":
        return this.#refuse(tables, "the table was dropped, renamed, or given another's rows");
      case "alter":
        this.hasAltered = tables.length > 0;
        for (const { table } of tables) this.#warnOfOldRows(table, effect.redefined, effect.added);
        return undefined;
      case "partitions":
        for (const { table } of tables)
          this.#given.warn(
            `A partition of ${table.stream.address} was dropped or truncated at ${this.#native}. The log does not list its rows, so they stay loaded until a run with --full-refresh.`,
          );
        return undefined;
      case "write":
        this.#needs("binlog_format", tables, "a write was logged as a statement, without its rows");
        return this.#given.warn(
          `A session logs its writes as statements. They name no loaded table, but what they change through a view, function or trigger is missed. It needs ${assignment("binlog_format")}.`,
        );
      case "none":
        return undefined;
    }
  }
}
