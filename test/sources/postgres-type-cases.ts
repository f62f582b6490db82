/** Each pair spells `$` alike, first in PostgreSQL and then in DuckDB. */
export const PRINTED = ["format('%s', $)", "$::text"];
const CAST = ["$::text", "$::text"];
const HEX = ["encode($, 'hex')", "lower(hex($))"];
const MICROS = [
  "case when isfinite($) then trunc(extract(epoch from $) * 1000000)::text else $::text end",
  "case when isfinite($) then epoch_us($)::text else $::text end",
];
const DAYS = [
  "case when isfinite($) then ($ - date '2000-01-01')::text else $::text end",
  "case when isfinite($) then ($ - date '2000-01-01')::text else $::text end",
];
export const intervalParts = (value) =>
  `concat_ws(' ', ${["year", "month", "day", "hour", "minute", "microseconds"].map((part) => `extract(${part} from ${value})::bigint`).join()})`;
const PARTS = [intervalParts("$"), intervalParts("$")];
const FLOAT = [
  "replace(lower($::text), 'infinity', 'inf')",
  String.raw`regexp_replace($::text, '\.0\b', '')`,
];

export const AWKWARD_TEXT = [
  "",
  "NULL",
  "\\N",
  " ",
  'a\tb\r\n"c"\\\n\\.\n',
  "{é,🦉}",
  "\b\f\v\u0001",
  "\\\\n",
];
const INTERVALS = [
  "0",
  "1 mon",
  "-1 year -2 mons +3 days -04:05:06.000001",
  "-1 day +00:00:00.5",
  "178000000 years",
  "-2562047788 hours",
];
const INSTANTS = [
  "2031-03-04 05:06:07.123456",
  "12044-01-02 03:04",
  "0044-03-15 10:00 BC",
  "1582-10-10",
  "2030-03-31 02:30",
];

/** PostgreSQL's type, DuckDB's, values, and how to compare them. */
export const TYPES: [string, string, string[], string[]?][] = [
  ["bool", "BOOLEAN", ["t", "f"], CAST],
  ["int2", "SMALLINT", ["-32768", "32767"]],
  ["int4", "INTEGER", ["-2147483648", "0"]],
  ["int8", "BIGINT", ["-9223372036854775808", "9007199254740993"]],
  ["oid", "BIGINT", ["4294967295"]],
  ["xid", "BIGINT", ["4294967295"]],
  ["xid8", "DECIMAL(20,0)", ["18446744073709551615"]],
  ["float4", "FLOAT", ["0.1", "3.4028235e38", "1e-45", "NaN", "-Infinity"], FLOAT],
  [
    "float8",
    "DOUBLE",
    ["0.30000000000000004", "5e-324", "-0", "NaN", "Infinity", "-Infinity"],
    FLOAT,
  ],
  ["numeric(38,12)", "DECIMAL(38,12)", ["12345678901234567890.000000000007", "-0.5"]],
  ["numeric(3,-2)", "DECIMAL(5,0)", ["99900"]],
  ["numeric(2,5)", "DECIMAL(5,5)", ["0.00099"], ["ltrim($::text, '0')", "ltrim($::text, '0')"]],
  ["numeric(39,0)", "VARCHAR", ["9".repeat(39)]],
  ["numeric", "VARCHAR", ["1e-45", "1e50", "1.500", "NaN", "-Infinity"]],
  [
    "money",
    "DECIMAL(19,2)",
    ["-7654321.09", "92233720368547758.07", "0"],
    ["$::numeric::text", "$::text"],
  ],
  ["date", "DATE", ["2030-06-01", "0044-03-15 BC", "5874897-12-31"], DAYS],
  ["timestamp", "TIMESTAMP", INSTANTS, MICROS],
  [
    "timestamptz",
    "TIMESTAMP WITH TIME ZONE",
    [...INSTANTS, "2030-10-27 02:30+02", "2030-10-27 02:30+01"],
    MICROS,
  ],
  ["time", "TIME", ["00:00", "23:59:59.999999"]],
  ["timetz", "TIME WITH TIME ZONE", ["10:00+02", "10:00:00.5-05:30", "10:00+15:59:59"]],
  ["interval", "INTERVAL", INTERVALS, PARTS],
  ["uuid", "UUID", ["ffffffff-0000-4000-8000-000000000001"]],
  ["bytea", "BLOB", ["", "\\x00ff805c"], HEX],
  ["json", "JSON", ['{"b": 1.000,\n "a":9007199254740993, "a": 1e999}', '"\\u0000\\n"', "null"]],
  ["jsonb", "JSON", ['{"a": [0.10000000000000000001, "\\""]}', "null"]],
  ["text", "VARCHAR", AWKWARD_TEXT],
  ["varchar(20)", "VARCHAR", ["a "]],
  ["char(3)", "VARCHAR", ["a"]],
  ['"char"', "VARCHAR", ["x"]],
  ["name", "VARCHAR", ["a b"]],
  ["xml", "VARCHAR", ['<a b="c">\n</a>']],
  ["size", "VARCHAR", ["m", "x, l"]],
  ["small_price", "DECIMAL(6,2)", ["1.50"]],
  ["pair", "VARCHAR", ['(1,"a b")', "(,)"]],
  ["box", "VARCHAR", ["(1,1),(0,0)", "(2,2),(1,1)"]],
  ...Object.entries({
    "bit(5)": "10101",
    varbit: "1",
    inet: "192.0.2.1",
    cidr: "192.0.2.0/24",
    macaddr: "08:00:2b:01:02:03",
    macaddr8: "08:00:2b:01:02:03:04:05",
    point: "(1,2)",
    line: "{1,2,3}",
    lseg: "(0,0),(1,1)",
    path: "[(0,0),(1,1)]",
    polygon: "(0,0),(1,1),(1,0)",
    circle: "<(0,0),1>",
    int4range: "[1,5)",
    int8range: "empty",
    numrange: "(1.5,)",
    daterange: "[2030-01-01,)",
    tsrange: "[2030-01-01,)",
    tstzrange: "[2030-01-01,)",
    int4multirange: "{[1,2),[4,5)}",
    tsvector: "a:1 b",
    tsquery: "a & b",
    pg_lsn: "16/B374D848",
    tid: "(1,2)",
    regclass: "pg_class",
    jsonpath: "$.a",
    pg_snapshot: "10:20:14",
    int2vector: "1 2",
    aclitem: "=r/postgres",
  }).map(([type, value]) => [type, "VARCHAR", [value]]),
];

export const USER_TYPES = `
  create type size as enum ('s', 'm', 'x, l'); create type pair as (n int, word text);
  create domain price as numeric(6,2); create domain small_price as price check (value < 10);
  create domain tags as text[]; create domain more_tags as tags;`;
