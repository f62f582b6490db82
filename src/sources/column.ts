import type { ColumnType } from "../model/types.ts";

export interface SourceColumn {
  name: string;
  type: ColumnType;
  /** The source's own name for the type. */
  nativeType: string;
  /**
   * DuckDB SQL that turns `$value`, the text that the source sends, into `type`, and gives NULL if
   * it cannot do so exactly. Absent where a plain `try_cast` does that.
   */
  decode?: string;
  /** DuckDB SQL over the decoded `$value` that sorts as the source does, where `type` would not. */
  ordering?: string;
  /** Set where `type` is text only because no type holds every value; the user is told once. */
  storedAsText?: boolean;
}
