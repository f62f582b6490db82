import type { Session } from "../../engine/session.ts";
import { nameList, quoteName, quoteText, type Sql } from "../../engine/sql.ts";
import type { CheckSpec } from "../../manifest/checks.ts";
import type { CheckResult, CheckType } from "../../model/check.ts";
import { countOf, formatCount } from "../../model/counts.ts";
import { formatTable, type TableName } from "../../model/dataset.ts";
import { RowprintError } from "../../model/errors.ts";
import type { TargetColumn } from "../../model/target.ts";
import { parseDuration } from "../../model/time.ts";
import { isInstant, isNumeric } from "../../model/types.ts";
import { resolveName } from "../../shape/names.ts";
import { type Subject, tableSql } from "./subject.ts";

export type Finding = Pick<CheckResult, "passed" | "expected" | "actual">;
type Assertion = (db: Session, subject: Subject, spec: CheckSpec) => Promise<Finding>;

const namesOf = ({ columns }: Subject) => columns.map(({ name }) => name);
const allGiven = (subject: Subject) =>
  namesOf(subject)
    .map((name) => `t.${quoteName(name)} is not null`)
    .join(" and ");

function onlyColumn({ columns: [column] }: Subject): TargetColumn & { sql: Sql } {
  if (!column) throw new Error("The manifest's rules give this check a column");
  return { ...column, sql: quoteName(column.name) };
}

function between({ min, max }: CheckSpec): string {
  if (min !== undefined && max !== undefined) return `from ${min} to ${max}`;
  return min === undefined ? `at most ${max}` : `at least ${min}`;
}

/** Counts the rows of `t` that meet a clause, and names one by its key. */
async function noRows(
  db: Session,
  { rows, key }: Subject,
  clause: Sql,
  expected: string,
  fault: string,
): Promise<Finding> {
  const parts = key.map((name) => `${quoteText(`${name}=`)} || ${quoteName(name)}::text`);
  const example = key.length > 0 ? `left(min(concat_ws(', ', ${parts.join(", ")})), 200)` : "null";
  const [[count, first] = []] = await db.texts(
    `select count(*), ${example} from (from ${rows} t ${clause})`,
  );
  const actual = `${countOf(Number(count), "row")} ${fault}${first ? `, such as ${first}` : ""}`;
  return { passed: Number(count) === 0, expected, actual };
}

/** A value of the manifest in a form that compares exactly with the column's. */
async function comparable(
  db: Session,
  { name, type = "text" }: TargetColumn,
  value: string,
): Promise<Sql> {
  const isNumber = isNumeric(type) && /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(value);
  // A cast to the column's own type would round 0.5, or drop the time of day.
  if (isNumber) return `(${value})`;
  const cast = `try_cast(${quoteText(value)} as ${isInstant(type) ? "timestamptz" : type})`;
  if ((await db.text(`select ${cast}::text`)) !== null)
    return isInstant(type) && type !== "timestamptz" ? `${cast}::timestamp` : cast;
  throw new RowprintError("source", `${value} is not a ${type}, as the column ${name} is`, {
    hint: "Correct the check, or declare the column's type.",
  });
}

function requireKind(column: TargetColumn, isFit: boolean, kind: string): void {
  if (isFit) return;
  throw new RowprintError(
    "source",
    `the column ${column.name} is ${column.type}, and not ${kind}`,
    {
      hint: "Declare its type under `columns`, and run with --full-refresh.",
    },
  );
}

/** The table that a `references` check points to. Without a schema, it is beside the checked one. */
export function referencedTable({ to }: CheckSpec, own: TableName): TableName | undefined {
  return to && { schema: to.schema || own.schema, name: to.name };
}

const references: Assertion = async (db, subject, spec) => {
  const other = referencedTable(spec, subject.table) ?? subject.table;
  const available = (await db.describe(`from ${tableSql(other)}`)).map(({ name }) => name);
  const names = namesOf(subject);
  const fields = (spec.field ?? names).map(
    (name) => resolveName(name, available, new Map()) ?? name,
  );
  const pairs = fields.map(
    (field, at) => `other.${quoteName(field)} = t.${quoteName(names[at] ?? "")}`,
  );
  const clause = `anti join ${tableSql(other)} other on ${pairs.join(" and ")} where ${allGiven(subject)}`;
  return noRows(
    db,
    subject,
    clause,
    `a match in ${formatTable(other)} (${fields.join(", ")})`,
    "with none",
  );
};

const range: Assertion = async (db, subject, spec) => {
  const column = onlyColumn(subject);
  const isNumber = (bound = "") => /^[+-]?[\d.]+$/.test(bound);
  // As text, 10 would come before 9.
  requireKind(column, column.type !== "text" || ![spec.min, spec.max].some(isNumber), "a number");
  const outside = async (bound: string | undefined, sign: string) =>
    bound === undefined ? "false" : `${column.sql} ${sign} ${await comparable(db, column, bound)}`;
  const clause = `where ${await outside(spec.min, "<")} or ${await outside(spec.max, ">")}`;
  return noRows(db, subject, clause, `values ${between(spec)}`, "outside");
};

const acceptedValues: Assertion = async (db, subject, { values = [] }) => {
  const column = onlyColumn(subject);
  const accepted: Sql[] = [];
  for (const value of values) accepted.push(await comparable(db, column, value));
  const shown = values.slice(0, 10).join(", ") + (values.length > 10 ? ", …" : "");
  return noRows(
    db,
    subject,
    `where ${column.sql} not in (${accepted.join(", ")})`,
    `one of ${shown}`,
    "with another value",
  );
};

const freshness: Assertion = async (db, subject, { max_age = "" }) => {
  const column = onlyColumn(subject);
  const values = await db.count(`select count(${column.sql}) from ${subject.rows}`);
  const expected = `a value from the last ${max_age}`;
  if (values === 0) return { passed: false, expected, actual: "none at all" };
  requireKind(column, isInstant(column.type ?? "text"), "a date or a time");
  const [[newest, isFresh] = []] = await db.texts(
    `select newest::text, newest::timestamp >= (now() - to_milliseconds(${parseDuration(max_age)}))::timestamp
     from (select max(${column.sql}) filter (isfinite(${column.sql})) as newest from ${subject.rows})`,
  );
  return { passed: isFresh === "true", expected, actual: `the newest to be ${newest}` };
};

export function rowCount(count: number, spec: CheckSpec): Finding {
  const passed = count >= Number(spec.min ?? 0) && count <= Number(spec.max ?? Infinity);
  return { passed, expected: `${between(spec)} rows`, actual: formatCount(count) };
}

export const ASSERTIONS: Record<CheckType, Assertion> = {
  not_null: (db, subject) =>
    noRows(db, subject, `where not (${allGiven(subject)})`, "no NULL", "with NULL"),
  unique(db, subject) {
    const names = nameList(namesOf(subject));
    const repeated = `select ${names} from ${subject.rows} group by all having count(*) > 1`;
    return noRows(
      db,
      subject,
      `semi join (${repeated}) using (${names})`,
      "no value twice",
      "with a repeated one",
    );
  },
  accepted_values: acceptedValues,
  range,
  row_count: async (db, { rows }, spec) =>
    rowCount(await db.count(`select count(*) from ${rows}`), spec),
  freshness,
  references,
  async sql(db, { rows }, { sql = "" }) {
    // `query` takes one SELECT and nothing else, so a check cannot write.
    const count = await db.count(
      `with this as (from ${rows}) select count(*) from query(${quoteText(sql)})`,
    );
    return { passed: count === 0, expected: "no rows from its query", actual: formatCount(count) };
  },
};
