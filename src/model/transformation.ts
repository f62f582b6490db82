export const TRANSFORMATIONS = [
  "direct_copy",
  "formatting",
  "concatenation",
  "lookup",
  "calculation",
  "aggregation",
  "conditional",
  "type_conversion",
] as const;

/** How a column's value comes from other columns. */
export type Transformation = (typeof TRANSFORMATIONS)[number];

export const INFLUENCES = ["join", "filter", "group_by", "sort"] as const;

/** How a column decides which rows there are, without giving them a value. */
export type InfluenceKind = (typeof INFLUENCES)[number];

/** Stands for a column where only the table is known. */
export const ANY_COLUMN = "*";
