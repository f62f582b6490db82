import type { Dataset } from "../../model/dataset.ts";
import type { Derivation } from "../derivation.ts";

/** One part of a name, as the SQL spells it. */
export interface NamePart {
  name: string;
  isQuoted: boolean;
}

export interface KnownTable {
  dataset: Dataset;
  /** In order. Absent if they are not known. */
  columns?: string[];
  /** Columns that SQL may name, but that a star leaves out. */
  hidden?: string[];
}

/** Says what a physical table's name means. It is never asked about a CTE, an alias or a temporary table. */
export type Catalog = (name: NamePart[]) => KnownTable;

export interface QueryAnalysis extends Derivation {
  /** Every physical table that is read, even if none of its columns is. */
  inputs: Dataset[];
  /** The result's columns in order; absent if a star could not be expanded. */
  columns?: string[];
}
