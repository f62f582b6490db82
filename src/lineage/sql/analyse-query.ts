import type { Catalog, QueryAnalysis } from "./analysis.ts";
import type { Dialect } from "./dialects.ts";
import { MAX_STATEMENT_BYTES, tooLong, Unanalysable } from "./limits.ts";
import { loadParser } from "./parser.ts";
import { analyse, rootScope } from "./query.ts";
import { parseStatement } from "./respell.ts";
import { physicalTable, summarise } from "./result.ts";
import { tokenize } from "./tokens.ts";

export interface AnalysisOptions {
  /** `ansi` by default. */
  dialect?: Dialect;
  catalog: Catalog;
}

/** The lineage of one bare query. What is wrong with the SQL is given as `unresolved`. */
export async function analyseQuery(
  sql: string,
  { dialect = "ansi", catalog }: AnalysisOptions,
): Promise<QueryAnalysis> {
  const parser = await loadParser();
  try {
    if (Buffer.byteLength(sql) > MAX_STATEMENT_BYTES) throw tooLong();
    const query = parseStatement(parser, tokenize(sql, dialect), dialect);
    const scope = rootScope({
      parser,
      dialect,
      table: (path) => physicalTable(catalog(path), dialect),
    });
    return summarise(analyse(query, scope, true));
  } catch (error) {
    if (!(error instanceof Unanalysable)) throw error;
    const reason = error.line ? `Line ${error.line}: ${error.message}` : error.message;
    return { mappings: [], influences: [], inputs: [], unresolved: [{ reason }] };
  }
}
