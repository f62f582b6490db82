import type { Connection } from "./connection.ts";
import { type Token, tokenize } from "../../engine/sql-tokens.ts";

const PURE_WORDS = new Set(
  `and or not is null true false in between like ilike similar to escape distinct from any all array
   case when then else end coalesce nullif greatest least cast as collate
   date time timestamp timestamptz interval at with without zone`.split(/\s+/),
);

/** These read something other than the row, even if a column has the same name. */
const IMPURE_WORD = /^(select|table|values|user|(current|session|system)_\w+|localtime(stamp)?)$/;
const MOVING_TIME = /\b(now|today|tomorrow|yesterday)\b/i;

function nameOf({ kind, text }: Token): string {
  return kind === "name" ? text.slice(1, -1).replaceAll('""', '"') : text.toLowerCase();
}

/**
 * Whether a filter is sure to depend on nothing but the row and the session's settings. It errs
 * towards no: any word that it does not know counts against the filter.
 */
export async function isPureFilter(
  connection: Connection,
  filter: string,
  columns: string[],
): Promise<boolean> {
  const tokens = tokenize(filter);
  const functions: string[] = [];
  for (const [index, token] of tokens.entries()) {
    if (token.kind === "string" && MOVING_TIME.test(token.text)) return false;
    if (token.kind !== "word" && token.kind !== "name") continue;
    const name = nameOf(token);
    if (token.kind === "word" && IMPURE_WORD.test(name)) return false;
    if (token.kind === "word" && PURE_WORDS.has(name)) continue;
    if (tokens[index - 1]?.text === "::") continue;
    if (tokens[index + 1]?.text === "(") functions.push(name);
    else if (!columns.includes(name)) return false;
  }
  // Built-in operators depend on settings at most; those made after initdb could do anything.
  const impure = await connection.rows(
    `select from pg_proc p where provolatile <> 'i' and (proname = any($1) or p.oid in (
       select oprcode from pg_operator o where o.oid >= 16384 and strpos($2, oprname) > 0))`,
    [functions, filter],
  );
  return impure.length === 0;
}
