import { z } from "zod";
import { RowprintError } from "../../model/errors.ts";
import { sha256 } from "../../model/ids.ts";
import type { Json } from "../../model/json.ts";
import { stampField } from "../batch.ts";
import type { SourceColumn } from "../source.ts";
import type { Connection } from "./connection.ts";
import { readHistory, writtenBetween } from "./resumption.ts";
import type { Table } from "./storage.ts";

export const XMIN_COLUMN: SourceColumn = {
  name: stampField("xmin"),
  type: "bigint",
  nativeType: "xid",
};

/** `subject` covers what can change rows without writing them: the cluster, the partitions, the columns. */
const Position = z.object({ subject: z.string(), xmin: z.string(), xmax: z.string() });

/**
 * The condition for rows written since the last load's snapshot, and this snapshot's position. It
 * starts at the oldest transaction that was open then, since that may have committed only now.
 */
export async function planXmin(
  connection: Connection,
  { name, table }: { name: string; table?: Table },
  saved: Json | undefined,
  warn: (message: string) => void,
): Promise<{ condition: string | undefined; position: Json }> {
  if (!table?.isPlain) {
    throw new RowprintError(
      "source",
      `incremental_strategy: xmin needs a table, and ${name} is not one`,
      {
        hint: "Use incremental_column, or the mode snapshot_diff.",
      },
    );
  }
  const { xmin, xmax } = await connection.row<{ xmin: string; xmax: string }>(
    "select txid_snapshot_xmin(s)::text as xmin, txid_snapshot_xmax(s)::text as xmax from txid_current_snapshot() s",
  );
  const history = (await readHistory(connection))?.history;
  const subject = sha256(
    JSON.stringify([history, table.members.map(({ oid }) => oid), table.columns]),
  );
  const position = { subject, xmin, xmax };
  if (saved === undefined) return { condition: undefined, position };
  const earlier = Position.safeParse(saved).data;
  const condition = earlier?.subject === subject ? writtenBetween(earlier, position) : undefined;
  if (!condition) {
    warn(
      `All of ${name} is read again: its columns, partitions or server changed, or too many transactions have passed. Rows that the target has are left as they are.`,
    );
  }
  return { condition, position };
}
