import { quoteName, type Sql } from "../engine/sql.ts";
import type { Contract } from "../manifest/pipeline.ts";
import type { TechnicalColumn } from "../model/technical.ts";
import type { Column } from "../model/types.ts";
import { coerce } from "./coerce.ts";
import { convert, plainText } from "./convert.ts";
import {
  columnFaults,
  type Fault,
  type FaultTest,
  MEND_THE_RECORD,
  nullFault,
  type SinkLimit,
} from "./faults.ts";
import type { Field, Relation } from "./field.ts";
import type { Stamps } from "./stamps.ts";
import type { LayoutColumn, TableLayout } from "./table-layout.ts";

export interface TableToShape {
  relation: Pick<Relation, "from" | "faults" | "fields">;
  required: TableLayout["required"];
  fields: Field[];
  columns: LayoutColumn[];
  key: LayoutColumn[];
  /** Typed too, but neither checked nor staged. */
  unloaded: LayoutColumn[];
  technical: TechnicalColumn[];
  stamps: Stamps;
  /** More of the select list, over the relation; the Nth column's value is `cN`. */
  extras: Sql[];
  isLeftOut?: (column: Pick<LayoutColumn, "path">, isKey: boolean) => Sql;
}

/**
 * Writes the queries that type, check and stamp the tables of one batch. Each has three more columns:
 * `#rejected` and `#nulled`, the index in `faults` of the row's first such fault, and `#coerced`.
 */
export class Shaper {
  readonly faults: Fault[] = [];
  readonly #enforcement: Contract["enforcement"];
  readonly #sinkLimit: SinkLimit;

  constructor(enforcement: Contract["enforcement"], sinkLimit: SinkLimit) {
    this.#enforcement = enforcement;
    this.#sinkLimit = sinkLimit;
  }

  #firstOf(tests: FaultTest[]): Sql {
    if (tests.length === 0) return "null::integer";
    const cases = tests.map(
      ({ when, ...fault }) => `when ${when} then ${this.faults.push(fault) - 1}`,
    );
    return `case ${cases.join(" ")} end`;
  }

  #column(
    column: LayoutColumn,
    field: Field | undefined,
    index: number,
    { isKey, isLeftOut }: { isKey: boolean; isLeftOut?: Sql },
  ) {
    const exact = `c${index}`;
    // Changing a key could make two rows one, so a row with a bad key is always rejected.
    const enforcement = isKey ? "quarantine" : this.#enforcement;
    const nearest =
      field && enforcement === "coerce" && column.type !== "text"
        ? coerce(`s${index}`, column.type)
        : undefined;
    const value = nearest ? `coalesce(${exact}, ${nearest})` : exact;
    const faults = columnFaults(column, field, value, {
      isKey,
      isLeftOut,
      sinkLimit: this.#sinkLimit,
    });
    const limit = this.#sinkLimit(column, value)
      .map(({ when }) => when)
      .join(" or ");
    return {
      value: enforcement === "warn" && limit ? `case when not (${limit}) then ${value} end` : value,
      rejects: enforcement === "warn" ? [] : faults,
      nulls: enforcement === "warn" ? faults : [],
      coerced: nearest ? [`(${exact} is null and ${nearest} is not null)`] : [],
    };
  }

  query({
    relation,
    required,
    fields,
    columns,
    key,
    unloaded,
    technical,
    stamps,
    extras,
    isLeftOut,
  }: TableToShape): Sql {
    const byName = new Map(fields.map((field) => [field.name, field]));
    const typed = [...columns, ...unloaded].map((column) => ({
      column,
      field: byName.get(column.source),
    }));
    const texts = typed.flatMap(({ column, field }, index) =>
      field && column.type !== "text" ? `${plainText(field, column)} as s${index}` : [],
    );
    const exact = typed.map(
      ({ column, field }, index) =>
        `cast(${field ? convert(field, column, `s${index}`) : "null"} as ${column.type}) as c${index}`,
    );
    const shaped = columns.map((column, index) => {
      const isKey = key.some(({ name }) => name === column.name);
      const terms = { isKey, isLeftOut: isLeftOut?.(column, isKey) };
      return {
        name: column.name,
        ...this.#column(column, byName.get(column.source), index, terms),
      };
    });
    const recordFaults = relation.faults.map((fault) => ({
      ...fault,
      column: null,
      hint: MEND_THE_RECORD,
    }));
    const missing = required.map(({ source, path }) =>
      nullFault(
        path,
        `${relation.fields.find(({ name }) => name === source)?.text ?? "null"} is null and not ${isLeftOut?.({ path }, false) ?? "false"}`,
      ),
    );
    const [rejecting, nulling] = this.#enforcement === "warn" ? [[], missing] : [missing, []];
    const outputs = [
      ...shaped.map(({ name, value }) => `${value} as ${quoteName(name)}`),
      ...technical.map(({ role, name }) => `${stamps[role] ?? "null"} as ${quoteName(name)}`),
      ...extras,
      `${this.#firstOf([...recordFaults, ...shaped.flatMap(({ rejects }) => rejects), ...rejecting])} as "#rejected"`,
      `${this.#firstOf([...shaped.flatMap(({ nulls }) => nulls), ...nulling])} as "#nulled"`,
      `(${[...shaped.flatMap(({ coerced }) => coerced), "false"].join(" or ")}) as "#coerced"`,
    ];
    const adding = (more: Sql[], from: Sql) => `(select ${["*", ...more].join(", ")} from ${from})`;
    return `select ${outputs.join(", ")} from ${adding(exact, adding(texts, relation.from))}`;
  }
}

/** Whether a shaped row is anything but plainly good. */
export const IS_IRREGULAR = `("#rejected" is not null or "#nulled" is not null or "#coerced")`;

export const VERDICT_COLUMNS: Column[] = [
  { name: "#rejected", type: "integer" },
  { name: "#nulled", type: "integer" },
  { name: "#coerced", type: "boolean" },
];
