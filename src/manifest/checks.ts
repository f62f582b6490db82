import { z } from "zod";
import { CHECK_TYPES, type CheckType, SEVERITIES } from "../model/check.ts";
import { parseDuration } from "../model/time.ts";
import { type Entry, find, textOf } from "./entry.ts";
import type { Problems } from "./problems.ts";
import { someNames, tableName, text, textOrNumber } from "./scalars.ts";

export const check = z
  .strictObject({
    type: z.enum(CHECK_TYPES),
    name: text.optional().describe("What messages and events call it"),
    severity: z.enum(SEVERITIES).default("error").describe("`error` stops the commit"),
    column: someNames
      .optional()
      .describe("A name or a path; `unique` and `references` take several"),
    values: z
      .array(z.union([z.string(), z.number(), z.boolean()]).transform(String))
      .min(1)
      .optional()
      .describe("For accepted_values"),
    min: textOrNumber.optional().describe("For range and row_count; included"),
    max: textOrNumber.optional().describe("For range and row_count; included"),
    max_age: text
      .refine(
        (value) => parseDuration(value) !== undefined,
        'must be a duration, such as "2 hours"',
      )
      .optional()
      .describe("For freshness: how old the newest value may be"),
    to: tableName.optional().describe("For references: a table in the same sink"),
    field: someNames.optional().describe("For references: its column; by default of the same name"),
    sql: text.optional().describe("A query of the rows at fault; `this` is the table"),
  })
  .meta({ id: "Check" });

export type CheckSpec = z.output<typeof check>;

type Key = Exclude<keyof CheckSpec, "type" | "name" | "severity">;

/** Each inner list needs at least one of its keys. */
const KEYS: Record<CheckType, { needs: Key[][]; takes?: Key[] }> = {
  not_null: { needs: [["column"]] },
  unique: { needs: [["column"]] },
  accepted_values: { needs: [["column"], ["values"]] },
  range: { needs: [["column"], ["min", "max"]] },
  row_count: { needs: [["min", "max"]] },
  freshness: { needs: [["column"], ["max_age"]] },
  references: { needs: [["column"], ["to"]], takes: ["field"] },
  sql: { needs: [["sql"]], takes: ["column"] },
};

const countOfNames = (entry: Entry) => (entry.kind === "list" ? entry.items.length : 1);

/** The rules between a check's keys. */
export function checkKeys(entry: Entry, problems: Problems): void {
  const type = CHECK_TYPES.find((each) => each === textOf(find(entry, "type")));
  if (!type) return;
  const { needs, takes = [] } = KEYS[type];
  for (const keys of needs) {
    if (keys.some((key) => find(entry, key)) || problems.wasMeant(...keys)) continue;
    problems.add(entry.place, `is a ${type} check, and needs "${keys.join('" or "')}".`);
  }
  for (const key of new Set(
    Object.values(KEYS).flatMap((each) => [...each.needs.flat(), ...(each.takes ?? [])]),
  )) {
    const given = find(entry, key);
    if (!given) continue;
    if (![...needs.flat(), ...takes].includes(key))
      problems.add(given.place, `does not apply to a ${type} check. Remove it.`);
    else if (type === "row_count" && !/^\d+$/.test(textOf(given) ?? "0"))
      problems.add(given.place, "must be a whole number of rows.");
  }
  const [column, field] = [find(entry, "column"), find(entry, "field")];
  if (column && countOfNames(column) > 1 && !["not_null", "unique", "references"].includes(type))
    problems.add(column.place, `must be one column in a ${type} check.`);
  if (column && field && countOfNames(column) !== countOfNames(field))
    problems.add(field.place, 'must name as many columns as "column" does.');
}
