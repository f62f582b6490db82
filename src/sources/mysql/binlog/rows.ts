import { messageOf, RowprintError } from "../../../model/errors.ts";
import type { FollowedTable, Values } from "../../change-log.ts";
import type { SourceColumn } from "../../column.ts";
import { mapColumn } from "../types.ts";
import { hasDate, nullIfZeroDate } from "../values.ts";
import { type Cell, cellOf } from "./cells.ts";
import type { Charsets } from "./charsets.ts";
import { Fields } from "./fields.ts";
import type { LoggedColumn } from "./table-map.ts";

export type Operation = "insert" | "update" | "delete";

export interface ReadTable extends FollowedTable {
  /** The account may read only the stream's columns. */
  hasColumnGrants: boolean;
}

interface Reader {
  name: string;
  take: Cell["take"];
  /** Absent for a column that the account may not read. */
  print?: (bytes: Buffer) => string | null;
}

const isSet = (bits: Buffer, at: number) => ((bits.readUInt8(at >> 3) >> (at & 7)) & 1) === 1;

export const tableIdOf = (body: Buffer) => body.readUIntLE(0, 6);

/** The rows of a row event, or undefined if they lack some columns. */
export function imagesOf(body: Buffer, op: Operation): Buffer | undefined {
  const fields = new Fields(body).skip(8);
  const count = fields.skip(fields.unsigned(2) - 2).packed();
  for (let bitmaps = op === "update" ? 2 : 1; bitmaps > 0; bitmaps--) {
    const present = fields.bytes(Math.ceil(count / 8));
    for (let at = 0; at < count; at++) if (!isSet(present, at)) return undefined;
  }
  return fields.bytes();
}

/** Decodes one table's rows by the columns that the log itself gives, never by today's catalog. */
export class RowFormat {
  readonly columns: SourceColumn[];
  readonly #readers: Reader[];
  readonly #address: string;

  static async of(
    logged: LoggedColumn[],
    { stream, request, key, hasColumnGrants }: ReadTable,
    { charsets, nullsZeroDates }: { charsets: Charsets; nullsZeroDates: boolean },
  ): Promise<RowFormat> {
    const isListed = (name: string) => stream.columns?.some((each) => each.name === name);
    const isExcluded = (name: string) =>
      request.columns?.includes(name) === false && !key.includes(name) && isListed(name);
    const readers: Reader[] = [];
    for (const column of logged) {
      const { take, print } = cellOf(column, await charsets.decoder(column.collation));
      const reader: Reader = { name: column.name, take, print };
      if (hasColumnGrants && !isListed(column.name)) reader.print = undefined;
      else if (isExcluded(column.name)) reader.print = () => null;
      else if (nullsZeroDates && hasDate(column.type))
        reader.print = (bytes) => nullIfZeroDate(print(bytes));
      readers.push(reader);
    }
    const columns = logged.filter((_, at) => readers[at]?.print).map(mapColumn);
    return new RowFormat(columns, readers, stream.address);
  }

  private constructor(columns: SourceColumn[], readers: Reader[], address: string) {
    this.columns = columns;
    this.#readers = readers;
    this.#address = address;
  }

  *rows(images: Buffer, op: Operation): Generator<{ before?: Values; after?: Values }> {
    const fields = new Fields(images);
    while (fields.hasMore) {
      const before = op === "insert" ? undefined : this.#values(fields);
      yield { before, after: op === "delete" ? undefined : this.#values(fields) };
    }
  }

  #values(fields: Fields): Values {
    const nulls = fields.bytes(Math.ceil(this.#readers.length / 8));
    const values: Values = [];
    this.#readers.forEach(({ name, take, print }, at) => {
      try {
        const bytes = isSet(nulls, at) ? null : take(fields);
        if (print) values.push(bytes && print(bytes));
      } catch (cause) {
        throw new RowprintError(
          "bad_data",
          `A logged value of the column "${name}" of ${this.#address} cannot be read: ${messageOf(cause)}`,
          {
            hint: "Exclude the column; or mend the value in the source, and run with --full-refresh.",
            cause,
          },
        );
      }
    });
    return values;
  }
}
