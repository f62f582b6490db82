const LITERAL_OR_NAME =
  /'(?:[^']|'')*'|"((?:[^"]|"")+)"|([\p{L}_][\p{L}\p{N}_$]*)(?![\p{L}\p{N}_$]|\s*\()/gu;

/** The words of a user's SQL that may be columns or tables, in lower case. */
export function namesInSql(sql: string): Set<string> {
  return new Set(
    [...sql.matchAll(LITERAL_OR_NAME)].flatMap(
      ([, quoted, bare]) => (quoted?.replaceAll('""', '"') ?? bare)?.toLowerCase() ?? [],
    ),
  );
}

/** True for every table that the SQL could read, and for a few more. */
export function mentions(sql: string, name: string): boolean {
  const escaped = name.replaceAll(/[$()*+.?[\\\]^{|}]/g, String.raw`\$&`);
  return new RegExp(String.raw`(?<![\p{L}\p{N}_])${escaped}(?![\p{L}\p{N}_])`, "iu").test(
    sql.replaceAll('""', '"'),
  );
}
