import type { Transformation } from "../../model/transformation.ts";
import { isQuery, operationOf, walk } from "./ast.ts";
import type { Dialect } from "./dialects.ts";
import type { Node } from "./parser.ts";

export function words(list: string): Set<string> {
  return new Set(list.trim().split(/\s+/u));
}

const COUNTS = `count count_big count_if countif count_star approx_count_distinct approx_distinct
  regr_count uniq uniqexact`;

const AGGREGATES = words(`${COUNTS}
  sum avg mean min max median mode product total first last any_value arbitrary sum_if sumif fsum
  favg kahan_sum sumkahan geomean geometric_mean weighted_avg wavg mad sem entropy kurtosis
  kurtosis_pop skewness stddev stddev_pop stddev_samp stdev stdevp std variance var varp var_pop
  var_samp corr covar_pop covar_samp regr_avgx regr_avgy regr_intercept regr_r2 regr_slope regr_sxx
  regr_sxy regr_syy arg_max arg_min argmax argmin arg_max_null arg_min_null max_by min_by
  bool_and bool_or every logical_and logical_or bit_and bit_or bit_xor list listagg group_concat
  collect collect_list collect_set grouparray histogram histogram_exact percentile percentile_cont
  percentile_disc percentile_approx approx_percentile quantile quantile_cont quantile_disc
  approx_quantile approx_quantiles reservoir_quantile approx_top_k approx_top_count approx_top_sum
  json_group_array json_group_object json_group_structure json_arrayagg json_objectagg xmlagg hll
  minhash within_group decimal_average lttb arg_max_nulls_last arg_min_nulls_last sum_no_overflow
  variant_group_object combine_aggr`);

const MASKS = words(`${COUNTS}
  md5 md5_digest md5_hex md5_binary md5_number md5_number_lower md5_number_upper md5_number_lower64
  md5_number_upper64 sha sha1 sha1_digest sha1_hex sha2 sha2_digest sha2_hex sha2_binary sha224 sha256
  sha384 sha512 hash hash_agg hashbytes hashtext standard_hash ora_hash digest hmac crypt crc32
  checksum binary_checksum xxhash64 cityhash64 siphash64 farm_fingerprint fnv_hash mask mask_hash`);

const CLASSES: [Transformation, Set<string>][] = [
  [
    "conditional",
    words(`case if if_func iff iif multiif coalesce if_null ifnull isnull nvl nvl2 null_if nullif
      decode decode_case zeroifnull nullifzero choose`),
  ],
  ["concatenation", words("concat concat_ws d_pipe array_to_string array_join")],
  [
    "type_conversion",
    words(`cast try_cast safe_cast convert try_convert parse try_parse date time timestamp datetime
      string int64 float64 to_date to_time to_timestamp to_timestamp_ntz to_timestamp_tz to_number
      to_numeric to_decimal to_double to_boolean to_binary to_varchar to_variant to_json to_jsonb
      try_to_date try_to_timestamp try_to_number try_to_decimal try_to_double try_to_boolean
      parse_json try_parse_json parse_date parse_time parse_datetime parse_timestamp strptime
      try_strptime str_to_date str_to_time date_parse from_unixtime unix_to_time json_cast`),
  ],
  [
    "formatting",
    words(`upper lower ucase lcase initcap trim ltrim rtrim btrim l_trim r_trim lpad rpad pad left
      right substring substr substring_index split_part replace regexp_replace regexp_extract
      regexp_substr translate overlay stuff reverse strip_accents unaccent normalize collation
      format printf to_char strftime date_format format_date format_datetime format_timestamp
      format_time format_number time_to_str number_to_str quotename`),
  ],
];

export function isAggregate(node: Node): boolean {
  const name = operationOf(node);
  return "aggregate_function" in node || AGGREGATES.has(name) || name.endsWith("_agg");
}

/** Whether the result hides its arguments, as a hash or a count does. */
export function isMask(node: Node): boolean {
  return MASKS.has(operationOf(node));
}

/** What this one operation does, whatever its arguments do. */
export function classOf(node: Node): Transformation {
  if (isAggregate(node)) return "aggregation";
  const name = operationOf(node);
  return CLASSES.find(([, names]) => names.has(name))?.[0] ?? "calculation";
}

/** Whether an expression makes its query group rows. Windows and subqueries do not. */
export function holdsAggregate(expression: Node): boolean {
  const windowed = new Set<Node>();
  for (const node of walk(expression, (each) => !isQuery(each))) {
    if ("window_function" in node) windowed.add(node.window_function.this);
    else if (!windowed.has(node) && isAggregate(node)) return true;
    else if ("within_group" in node) windowed.add(node.within_group.this);
    else if ("filter" in node && windowed.has(node)) windowed.add(node.filter.this);
  }
  return false;
}

const UNITS = words(`year yy yyyy isoyear quarter qq month mm week wk ww isoweek day dd dy dayofyear
  dayofweek weekday dw hour hh minute mi second ss millisecond ms microsecond nanosecond epoch`);
const TYPES = words(`varchar nvarchar char nchar text int integer bigint smallint tinyint bit float
  real decimal numeric money date time datetime datetime2 signed unsigned uniqueidentifier`);

/** The argument that is a unit or a type, which the parser of some dialects takes for a column. */
export function keywordArgument(node: Node, dialect?: Dialect): Node | undefined {
  if (!("function" in node) || node.function.args.length < 2) return undefined;
  const name = operationOf(node);
  const takesUnit = /^(date|time|timestamp|datetime)_?(add|sub|diff|trunc|part|name)$/u.test(name);
  if (!takesUnit && !name.endsWith("convert")) return undefined;
  const { args } = node.function;
  if (dialect === "bigquery" && /_(trunc|diff)$/u.test(name))
    return args[name.endsWith("trunc") ? 1 : 2];
  // In `date_trunc('month', day)`, the unit is the string.
  if (/(trunc|part|diff)$/u.test(name) && args[0] && "literal" in args[0]) return undefined;
  if (args.some((each) => "var" in each || "data_type" in each)) return undefined;
  const places = /(add|sub|diff)$/u.test(name) && args.length === 2 ? [] : [args[0], args.at(-1)];
  return places.find((each) => {
    if (!each || !("column" in each) || each.column.table || each.column.name.quoted) return false;
    return (takesUnit ? UNITS : TYPES).has(each.column.name.name.toLowerCase());
  });
}
