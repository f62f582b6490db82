const LITERAL_OR_NAME =
  /'(?:[^']|'')*'|"((?:[^"]|"")+)"|([\p{L}_][\p{L}\p{N}_$]*)(?![\p{L}\p{N}_$]|\s*\()/gu;

/** The words of a filter that may be columns, in lower case. */
export function namesInFilter(filter: string): Set<string> {
  return new Set(
    [...filter.matchAll(LITERAL_OR_NAME)].flatMap(
      ([, quoted, bare]) => (quoted?.replaceAll('""', '"') ?? bare)?.toLowerCase() ?? [],
    ),
  );
}
