import { countOf } from "../../../model/counts.ts";
import type { Connection } from "../connection.ts";
import type { TableFacts } from "./facts.ts";
import type { Marks } from "./position.ts";

// DDL changes rows without a word in the log. Only the catalog shows that it did.

/** Rows that a table had before it was attached lie at its start. */
const SAMPLED_ROWS = 1000;

export function marksOf({ leaves, columns, entry }: TableFacts, before?: Marks): Marks {
  return {
    files: Object.fromEntries(leaves.map(({ oid, file }) => [oid, file])),
    // A target keeps a dropped column, whose name may come back.
    columns: { ...before?.columns, ...columns },
    entry,
  };
}

/** Why the log no longer has all changes of the table that a position was taken in. */
export function breakIn(
  { oid, entry }: { oid: number } & Pick<Marks, "entry">,
  facts: TableFacts,
  publication: string,
): string | undefined {
  if (oid !== facts.oid) return "the table was dropped and created again";
  if (!facts.published) return `it has left the publication ${publication}`;
  return entry !== null && facts.entry !== null && entry !== facts.entry
    ? `it was out of the publication ${publication} for a time`
    : undefined;
}

const hasLostFile = ({ leaves }: TableFacts, [oid, file]: [string, number]) =>
  !leaves.some((leaf) => String(leaf.oid) === oid && leaf.file === file);

export function lostPartitions({ files }: Marks, facts: TableFacts): string | undefined {
  const lost = Object.entries(files).filter((file) => hasLostFile(facts, file));
  return facts.kind === "p" && lost.length > 0
    ? `${countOf(lost.length, "partition")} dropped, detached, truncated or rewritten. The log does not say which rows that removed, so the target keeps them. To remove them, run with --full-refresh.`
    : undefined;
}

export function alteredColumns(
  { files, columns }: Marks,
  facts: TableFacts,
  isLoaded: (column: string) => boolean,
): string[] {
  const isRewritten = Object.entries(files).some((file) => hasLostFile(facts, file));
  const before = new Map(Object.entries(columns));
  return Object.entries(facts.columns).flatMap(([name, [number, writer]]) => {
    const was = before.get(name);
    const [oldName] = [...before].findLast(([, [own]]) => own === number) ?? [];
    const what = was
      ? (was[0] !== number && "is another column than before") ||
        (was[1] !== writer && isRewritten && "was rewritten")
      : oldName !== undefined && `was renamed from ${oldName}`;
    return what && isLoaded(name)
      ? `the column ${name} ${what}. The log does not have the values that this gave to existing rows. To load them, run with --full-refresh.`
      : [];
  });
}

/** A partition that the role may not read counts as filled if it was a table of its own first. */
async function cameWithRows(connection: Connection, leaf: { oid: number; name: string }) {
  const link = `select xmin, cmin from pg_inherits
    where inhrelid in (select relid from pg_partition_ancestors($1::oid)) order by age(xmin) limit 1`;
  const { mayRead, isOlder } = await connection.row<{ mayRead: boolean; isOlder: boolean }>(
    `select exists (select from pg_class where oid = $1 and has_table_privilege(oid, 'select') and has_schema_privilege(relnamespace, 'usage')) as "mayRead",
       exists (select from pg_type t, (${link}) link where typrelid = $1 and t.xmin <> link.xmin) as "isOlder"`,
    [leaf.oid],
  );
  if (!mayRead) return isOlder;
  const older = await connection.rows(
    `select from (select xmin, cmin from only ${leaf.name} limit ${SAMPLED_ROWS}) own, (${link}) link
     where (age(own.xmin), link.cmin::text::bigint) > (age(link.xmin), own.cmin::text::bigint) limit 1`,
    [leaf.oid],
  );
  return older.length > 0;
}

export async function filledPartitions(
  connection: Connection,
  { files }: Marks,
  { leaves }: TableFacts,
): Promise<string[]> {
  const warnings = [];
  for (const leaf of leaves)
    if (!(leaf.oid in files) && (await cameWithRows(connection, leaf)))
      warnings.push(
        `the partition ${leaf.name} was attached. The log does not have the rows that it came with. To load them, run with --full-refresh.`,
      );
  return warnings;
}
