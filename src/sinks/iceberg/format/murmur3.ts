import type { Sql } from "../../../engine/sql.ts";

// The 32-bit Murmur3 hash that buckets are defined by, as SQL, so that rows stay in DuckDB.
// Each step works on 32-bit words that are held in UBIGINTs.

const MASK = "4294967295::ubigint";

const times = (word: Sql, factor: number) => `((${word} * ${factor}::ubigint) & ${MASK})`;

/** The product holds the word twice over, so one shift rotates it. */
const rotate = (word: Sql, bits: number) =>
  `(((${word} * 4294967297::ubigint) >> ${32 - bits}) & ${MASK})`;

/** Names a value, so that it is worked out once. */
const given = (name: string, value: Sql, body: Sql) =>
  `list_transform([${value}], lambda ${name}: ${body})[1]`;

const scramble = (word: Sql) => times(rotate(times(word, 0xcc9e2d51), 15), 0x1b873593);

const absorb = (hash: Sql, word: Sql) =>
  `((${rotate(`xor(${hash}, ${scramble(word)})`, 13)} * 5 + ${0xe6546b64}::ubigint) & ${MASK})`;

const fold = (word: Sql, bits: number) => given(`"#w"`, word, `xor("#w", "#w" >> ${bits})`);

function finish(hash: Sql, bytes: Sql): Sql {
  const mixed = times(fold(`xor(${hash}, ${bytes}::ubigint)`, 16), 0x85ebca6b);
  return fold(times(fold(mixed, 13), 0xc2b2ae35), 16);
}

/** Of a BIGINT's eight bytes, lowest first. */
export function hashOfLong(value: Sql): Sql {
  const word = (shift: number) => `((${value} >> ${shift}) & 4294967295)::ubigint`;
  return finish(absorb(absorb("0::ubigint", word(0)), word(32)), "8");
}

/** Of the bytes that a text spells in hexadecimal. */
export function hashOfHex(hex: Sql): Sql {
  const word = (index: Sql) => {
    const bytes = [7, 5, 3, 1].map((at) => `substr("#hex", 8 * ${index} + ${at}, 2)`);
    return `('0x0' || ${bytes.join(" || ")})::ubigint`;
  };
  const whole = `(strlen("#hex") // 8)`;
  const words = `list_transform(range(${whole}), lambda "#index": ${word(`"#index"`)})`;
  const body = `list_reduce(${words}, lambda "#hash", "#word": ${absorb(`"#hash"`, `"#word"`)}, 0::ubigint)`;
  return given(
    `"#hex"`,
    hex,
    finish(`xor(${body}, ${scramble(word(whole))})`, `(strlen("#hex") // 2)`),
  );
}
