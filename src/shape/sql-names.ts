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
