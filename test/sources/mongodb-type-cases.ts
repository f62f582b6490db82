import {
  Binary,
  BSONRegExp,
  BSONSymbol,
  Code,
  Decimal128,
  Double,
  Long,
  MaxKey,
  MinKey,
  ObjectId,
  Timestamp,
  UUID,
} from "mongodb";

const decimal = (text) => Decimal128.fromString(text);
const OID = "65f1a2b3c4d5e6f708192a3b";
const ID = "0190a1b2-c3d4-7e5f-8091-a2b3c4d5e6f7";

/** By field: a value, its column's type, and its text in DuckDB. */
const TYPE_CASES = {
  int: [-2_147_483_648, "BIGINT", "-2147483648"],
  long: [Long.fromString("9007199254740993"), "BIGINT", "9007199254740993"],
  least_long: [Long.MIN_VALUE, "BIGINT", "-9223372036854775808"],
  double: [0.1 + 0.2, "DOUBLE", "0.30000000000000004"],
  whole_double: [new Double(1), "DOUBLE", "1.0"],
  tiny_double: [5e-324, "DOUBLE", "5e-324"],
  nan: [Number.NaN, "VARCHAR", "NaN"],
  infinity: [-Infinity, "VARCHAR", "-Infinity"],
  decimal: [
    decimal("1234567890123456789012.000000000007"),
    "DECIMAL(34,12)",
    "1234567890123456789012.000000000007",
  ],
  huge_decimal: [
    decimal("1.000000000000000000001E+6000"),
    "VARCHAR",
    "1.000000000000000000001E+6000",
  ],
  text: ['tab\t"q"\\ \r\n\0\u001F Søren 🦉', "VARCHAR", 'tab\t"q"\\ \r\n\0\u001F Søren 🦉'],
  empty: ["", "VARCHAR", ""],
  digits: ["007", "VARCHAR", "007"],
  boolean: [false, "BOOLEAN", "false"],
  date: [
    new Date("2031-03-04T05:06:07.089Z"),
    "TIMESTAMP WITH TIME ZONE",
    "2031-03-04 05:06:07.089+00",
  ],
  early_date: [new Date(-1), "TIMESTAMP WITH TIME ZONE", "1969-12-31 23:59:59.999+00"],
  far_date: [new Date(8e15), "JSON", '{"$date":{"$numberLong":"8000000000000000"}}'],
  object_id: [new ObjectId(OID), "VARCHAR", OID],
  uuid: [new UUID(ID), "VARCHAR", ID],
  bytes: [new Binary(Buffer.from([0, 255, 128])), "VARCHAR", "AP+A"],
  own_bytes: [
    new Binary(Buffer.of(1), 128),
    "JSON",
    '{"$binary":{"base64":"AQ==","subType":"80"}}',
  ],
  timestamp: [
    new Timestamp({ t: 4_000_000_000, i: 2 }),
    "JSON",
    '{"$timestamp":{"t":4000000000,"i":2}}',
  ],
  regex: [
    new BSONRegExp("^a", "i"),
    "JSON",
    '{"$regularExpression":{"pattern":"^a","options":"i"}}',
  ],
  code: [new Code("f()", { a: 1 }), "JSON", '{"$code":"f()","$scope":{"a":{"$numberInt":"1"}}}'],
  symbol: [new BSONSymbol("s"), "VARCHAR", "s"],
  keys: [[new MinKey(), new MaxKey()], "JSON", '[{"$minKey":1},{"$maxKey":1}]'],
  object: [
    new Map<string, unknown>([
      ["2", Long.fromString("9007199254740993")],
      ["1", [decimal("1.10"), null, { at: new Date(0) }]],
    ]),
    "JSON",
    '{"2":9007199254740993,"1":[1.10,null,{"at":"1970-01-01T00:00:00.000Z"}]}',
  ],
  nothing: [null, "VARCHAR", null],
};

/** One part of every case, by field. */
export const ofCases = (part) =>
  Object.fromEntries(Object.entries(TYPE_CASES).map(([name, parts]) => [name, parts[part]]));

/** Ids that differ in MongoDB, though some have the same text. */
export const MIXED_IDS = [
  7,
  "7",
  new ObjectId(OID),
  OID,
  new UUID(ID),
  ID,
  1.5,
  Long.fromString("9007199254740993"),
  Long.fromString("9007199254740992"),
  true,
  "true",
  new Date(0),
  { a: 1, b: 2 },
  { b: 2, a: 1 },
];
