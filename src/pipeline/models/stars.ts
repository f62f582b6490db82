import { quoteName } from "../../engine/sql.ts";
import { isTechnical } from "../../model/technical.ts";
import { type Queries, QueryError } from "../../sinks/queries.ts";
import type { Sink } from "../../sinks/sink.ts";
import {
  clausesOf,
  type Enclose,
  isDistinct,
  isQuery,
  partsOf,
  type Piece,
  piecesOf,
  setOperationOf,
  textOf,
  within,
} from "./clauses.ts";

/** If this item of a select list is a star: the table that it names, and what follows it. */
export function starOf(item: Piece[]) {
  const at = item[1]?.word === "." ? 2 : 0;
  if (item[at]?.word !== "*") return undefined;
  return { owner: at > 0 ? item[0] : undefined, options: item.slice(at + 1) };
}
type Star = NonNullable<ReturnType<typeof starOf>>;

/** PostgreSQL has no EXCLUDE, and lists the others. */
export async function starWithout(
  { owner, options }: Star,
  excluded: string[],
  others: () => Promise<string[]>,
  { dialect }: Sink,
): Promise<string> {
  const qualifier = owner ? `${owner.text}.` : "";
  if (dialect === "postgres")
    return (await others()).map((name) => qualifier + quoteName(name)).join(", ");
  const own = options[0]?.word === "exclude" ? options[1] : undefined;
  const list = [...new Set(excluded), ...(own ? [textOf(own.inner ?? [own])] : [])];
  return `${qualifier}* exclude (${list.join(", ")}) ${textOf(options.slice(own ? 2 : 0))}`;
}

/**
 * A technical column that a query names is also in its stars. This takes it out of those under DISTINCT
 * or a set operation, where it would tell equal rows apart, or leave one side a column longer.
 */
export async function withoutTechnicalInComparisons(
  sql: string,
  queries: Queries,
  sink: Sink,
): Promise<string> {
  const replaced = new Map<Piece, string>();
  const print = (pieces: Piece[]) => textOf(pieces, replaced);

  async function query(pieces: Piece[], outer: Enclose, isCompared: boolean): Promise<void> {
    const { ctes, isRecursive, body } = partsOf(pieces);
    let enclose = outer;
    for (const [index, cte] of ctes.entries()) {
      await query(cte.query, enclose, false);
      const definitions = ctes.slice(0, index + 1).map(({ whole }) => print(whole));
      enclose = within(outer, definitions, isRecursive);
    }
    const operation = setOperationOf(body);
    if (operation) {
      await query(operation.left, enclose, true);
      return query(operation.right, enclose, true);
    }
    if (body[0]?.inner) return query(body[0].inner, enclose, isCompared);
    await subqueries(body, enclose);
    const { quantifier, items, from } = clausesOf(body);
    if (!isCompared && !isDistinct(quantifier)) return;
    for (const item of items) await narrow(item, from, enclose);
  }

  async function subqueries(pieces: Piece[], enclose: Enclose): Promise<void> {
    for (const { inner } of pieces)
      await (isQuery(inner) ? query(inner, enclose, false) : subqueries(inner ?? [], enclose));
  }

  async function narrow(item: Piece[], from: Piece[], enclose: Enclose): Promise<void> {
    const star = starOf(item);
    if (!star) return;
    // A part that cannot stand alone stays as it is. What is wrong with it shows in the whole.
    const columns = await queries
      .describe(enclose(`select ${print(item)} from ${print(from)}`))
      .catch((error: unknown) => {
        if (error instanceof QueryError) return [];
        throw error;
      });
    const names = columns.map(({ name }) => name);
    const technical = names.filter(isTechnical).map((name) => quoteName(name));
    if (technical.length === 0) return;
    const others = async () => names.filter((name) => !isTechnical(name));
    const text = await starWithout(star, technical, others, sink);
    for (const [at, piece] of item.entries()) replaced.set(piece, at === 0 ? ` ${text} ` : "");
  }

  const whole = piecesOf(sql);
  await query(whole, (part) => part, false);
  return replaced.size > 0 ? print(whole) : sql;
}
