// DuckDB SQL over `$value`, a value's text as PostgreSQL prints it.
import { quoteText, type Sql } from "../../engine/sql.ts";
import type { ScalarType } from "../../model/types.ts";

export const BYTEA: Sql = "unhex(substr($value, 3))";

/** DuckDB reads the `postgres` style but for its plus signs, and has no infinite interval. */
export const INTERVAL: Sql = "try_cast(replace($value, '+', '') as interval)";

/** DuckDB ignores a closing ` BC`; it wants `(BC)` after the date. */
export function instant(type: "date" | "timestamp" | "timestamptz"): Sql {
  const moved = String.raw`regexp_replace($value, '^(\S+)(.*) BC', '\1 (BC)\2')`;
  return `try_cast(case when ends_with($value, 'C') then ${moved} else $value end as ${type})`;
}

/** The C locale prints the stored count of minor units, always with two digits after the point. */
export function money(scale: number, type: ScalarType): Sql {
  const minorUnits = "try_cast(regexp_replace($value, '[^0-9-]', '', 'g') as decimal(19,0))";
  const unit = scale === 0 ? "1" : `0.${"1".padStart(scale, "0")}`;
  return `try_cast(${minorUnits} * ${unit} as ${type})`;
}

/** Names a value, so that `body` can use it twice and DuckDB computes it once. */
function withName(name: string, value: Sql, body: Sql): Sql {
  return `list_transform([${value}], lambda ${name}: ${body})[1]`;
}

/** NULL for an array with more dimensions or another lower bound, or if any element is unfit. */
export function list(type: ScalarType, decodeElement: Sql | undefined, delimiter: string): Sql {
  const element = quoteText(
    String.raw`(?s)"(?:[^"\\]|\\.)*"|[^{}"\x{${delimiter.charCodeAt(0).toString(16)}}]+`,
  );
  const unquoted = String.raw`case
    when starts_with(pg_raw, '"') then regexp_replace(pg_raw[2:-2], '(?s)\\(.)', '\1', 'g')
    when pg_raw <> 'NULL' then pg_raw end`;
  const texts = `list_transform(regexp_extract_all($value, ${element}), lambda pg_raw: ${unquoted})`;

  const decoded = (decodeElement ?? `try_cast($value as ${type})`).replaceAll("$value", "pg_text");
  const items = `list_transform(pg_texts, lambda pg_text: ${decoded})`;
  const ifAllFit = "case when list_count(pg_items) = list_count(pg_texts) then pg_items end";
  const typed = withName("pg_texts", texts, withName("pg_items", items, ifAllFit));

  const isFlat = "starts_with($value, '{') and not starts_with($value, '{{')";
  return `case when ${isFlat} then ${type === "text" ? texts : typed} end`;
}
