import { type DatasetColumn, nameOf } from "../model/dataset.ts";
import { redact } from "../model/secrets.ts";
import type { InfluenceKind, Transformation } from "../model/transformation.ts";

/** How one table's columns and rows come from other tables. */
export interface Derivation {
  /** A column has several where it is filled in several ways, as by a union or a merge. */
  mappings: Mapping[];
  influences: Influence[];
  /** What could not be worked out. `column` is the target's, and absent for the whole statement. */
  unresolved: { column?: string; reason: string }[];
  /** Columns for which this run had no value, so that their known mappings still hold. */
  kept?: string[];
}

export interface Mapping {
  to: string;
  /** Empty if generated. A star with no schema is `unresolved`, from `*` to `*`. */
  from: MappingInput[];
  transformation: Transformation | "generated" | "unresolved";
  expression?: string;
}

export interface MappingInput extends DatasetColumn {
  /** Set if it only chooses the value: in a condition, or as a window's key. */
  role?: "conditional" | "window";
  /** The value cannot be read from the result, as after a hash or a count. */
  masking?: boolean;
}

export interface Influence {
  from: DatasetColumn;
  kind: InfluenceKind;
  /** The condition or key, as written. */
  expression?: string;
}

const SUBTYPES: Partial<Record<Mapping["transformation"], string>> = {
  direct_copy: "IDENTITY",
  aggregation: "AGGREGATION",
};

function inputFields({ from, transformation, expression }: Mapping) {
  return from.map(({ column, role, masking = false, ...dataset }) => ({
    ...nameOf(dataset),
    field: column,
    transformations: [
      {
        type: role ? "INDIRECT" : "DIRECT",
        subtype: role?.toUpperCase() ?? SUBTYPES[transformation] ?? "TRANSFORMATION",
        description: expression,
        masking,
        rowprint_class: transformation,
      },
    ],
  }));
}

/** The body of the facet `columnLineage`. What the standard has no place for is in keys of ours. */
export function columnLineage({ mappings, influences, unresolved, kept = [] }: Derivation) {
  const fields = new Map<string, { inputFields: object[]; rowprint_generated?: string }>();
  for (const mapping of mappings) {
    const field = fields.get(mapping.to) ?? { inputFields: [] };
    field.inputFields.push(...inputFields(mapping));
    if (mapping.transformation === "generated") field.rowprint_generated = mapping.expression ?? "";
    fields.set(mapping.to, field);
  }
  return {
    fields: Object.fromEntries(fields),
    dataset: influences.map(({ from, kind, expression }) => ({
      ...nameOf(from),
      field: from.column,
      transformations: [
        { type: "INDIRECT", subtype: kind.toUpperCase(), description: expression, masking: false },
      ],
    })),
    ...(unresolved.length > 0 && { rowprint_unresolved: unresolved }),
    ...(kept.length > 0 && { rowprint_kept: kept }),
  };
}

/** A variable may have put a secret into an expression. */
export function withoutSecrets(derivation: Derivation, secrets: readonly string[]): Derivation {
  const clean = <Part extends { expression?: string }>(part: Part): Part =>
    part.expression ? { ...part, expression: redact(part.expression, secrets) } : part;
  return {
    ...derivation,
    mappings: derivation.mappings.map(clean),
    influences: derivation.influences.map(clean),
    unresolved: derivation.unresolved.map((each) => ({
      ...each,
      reason: redact(each.reason, secrets),
    })),
  };
}
