/** A SQL expression or query for embedded DuckDB. */
export type Sql = string;

export function quoteName(...parts: string[]): Sql {
  return parts.map((part) => `"${part.replaceAll('"', '""')}"`).join(".");
}

export function quoteText(text: string): Sql {
  const quoted = `'${text.replaceAll("'", "''")}'`;
  // The parser ends a statement at a NUL byte.
  return text.includes("\0") ? `(${quoted.replaceAll("\0", "' || chr(0) || '")})` : quoted;
}

export function textList(texts: readonly string[]): Sql {
  return `[${texts.map(quoteText).join(", ")}]`;
}

/** DuckDB reads every path as a glob, so a path's own wildcards must be escaped. */
export function literalPath(path: string): string {
  return path.replaceAll(/[*?[]/g, "[$&]");
}

/** A table function over exactly these Parquet files. */
export function readParquet(paths: readonly string[], options: Sql[] = []): Sql {
  const settings = ["hive_partitioning = false", ...options];
  return `read_parquet(${textList(paths.map(literalPath))}, ${settings.join(", ")})`;
}

export function nameList(names: readonly string[]): Sql {
  return names.map((name) => quoteName(name)).join(", ");
}

/** A join condition on key columns, which are never NULL. */
export function sameKey(key: readonly string[], left: Sql, right: Sql): Sql {
  return key
    .map((name) => `${left}.${quoteName(name)} = ${right}.${quoteName(name)}`)
    .join(" and ");
}
