import { expect, test } from "vitest";
import { extendNameMap, snakeCase } from "../../src/shape/names.ts";

test.each([
  ["unitCost", "unit_cost"],
  [" Unit  Cost ($) ", "unit_cost"],
  ["HTTPStatus", "http_status"],
  ["userIDs", "user_ids"],
  ["address2Line", "address2_line"],
  ["Größe", "größe"],
  ["Cafe\u0301", "café"],
  ["価格", "価格"],
  ["_id", "_id"],
  ["a__b", "a__b"],
  ["7up", "7up"],
])("%j becomes %s", (name, expected) => {
  expect(snakeCase(name)).toBe(expected);
});

test("I2: long names that start alike become distinct, stable and short enough", () => {
  const rules = { style: "snake_case", maxBytes: 63 } as const;
  const names = ["a".repeat(70), `${"a".repeat(70)}b`, "é".repeat(40), `${"é".repeat(40)}x`];
  const map = extendNameMap([], names, [], rules);
  expect(new Set(map.values()).size).toBe(4);
  expect(Math.max(...[...map.values()].map((name) => Buffer.byteLength(name)))).toBe(63);
  expect(extendNameMap([], names.toReversed(), [], rules)).toEqual(map);
});

test("preserved names that differ in case alone are told apart", () => {
  const map = extendNameMap([], ["Name", "name"], [], { style: "preserve", maxBytes: Infinity });
  expect([...map.values()]).toEqual(["Name", expect.stringMatching(/^name_[\da-f]{6}$/)]);
});
