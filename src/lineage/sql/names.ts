import type { NamePart } from "./analysis.ts";
import { type Dialect, hasTrait } from "./dialects.ts";
import type { Identifier, TableRef } from "./parser.ts";

export interface Name {
  /** As lineage shows it: in lower case unless quoted. */
  spelling: string;
  /** Equal for two names that the dialect takes for the same. */
  key: string;
  /** A column's, where a definition gives it. */
  type?: string;
}

export type Written = Pick<Identifier, "name" | "quoted">;

/** In Snowflake and Oracle, `"ORDERS"` is `orders`. */
function plainPart({ name, isQuoted }: NamePart, dialect: Dialect): NamePart {
  const isFolded = hasTrait(dialect, "foldsToUpper") && /^[A-Z_][A-Z\d_$]*$/u.test(name);
  return { name, isQuoted: isQuoted && !isFolded };
}

export function nameFrom({ name, quoted }: Written, dialect: Dialect): Name {
  const spelling = plainPart({ name, isQuoted: quoted }, dialect).isQuoted
    ? name
    : name.toLowerCase();
  return { spelling, key: hasTrait(dialect, "exactQuotes") ? spelling : name.toLowerCase() };
}

/** A name that a catalog gives, or that the analysis makes up. It keeps its spelling. */
export function exactName(name: string, dialect: Dialect): Name {
  return { spelling: name, key: nameFrom({ name, quoted: true }, dialect).key };
}

/** The name of an output. DuckDB keeps the case of an alias even without quotes. */
export function aliasFrom(alias: Written, dialect: Dialect): Name {
  return dialect === "duckdb" ? exactName(alias.name, dialect) : nameFrom(alias, dialect);
}

export function pathKeys(path: NamePart[], dialect: Dialect): string[] {
  return path.map(({ name, isQuoted }) => nameFrom({ name, quoted: isQuoted }, dialect).key);
}

/** The parser joins some paths into one identifier, and BigQuery quotes a whole path at once. */
export function splitPath({ name, quoted }: Written, dialect: Dialect): NamePart[] {
  const parts = quoted && dialect !== "bigquery" ? [name] : name.split(".");
  return parts.filter(Boolean).map((part) => plainPart({ name: part, isQuoted: quoted }, dialect));
}

export function tablePath(
  { catalog, schema, name }: Pick<TableRef, "catalog" | "schema" | "name">,
  dialect: Dialect,
): NamePart[] {
  return [catalog, schema, name].flatMap((part) => (part ? splitPath(part, dialect) : []));
}
