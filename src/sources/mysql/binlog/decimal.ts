/** The bytes that hold a group of this many digits. A full group has nine. */
const GROUP_BYTES = [0, 1, 1, 2, 2, 3, 3, 4, 4, 4];

function groupsOf(digits: number): number[] {
  return [...Array<number>(Math.floor(digits / 9)).fill(9), digits % 9].filter(Boolean);
}

/** How MySQL stores a DECIMAL of this precision and scale. */
export function decimalFormat(precision: number, scale: number) {
  const groups = [...groupsOf(precision - scale).toReversed(), ...groupsOf(scale)].map(
    (digits) => ({
      digits,
      length: GROUP_BYTES[digits] ?? 0,
    }),
  );

  function print(bytes: Buffer): string {
    // The first bit is set unless it is negative, and then all the others are flipped.
    const isNegative = bytes.readUInt8(0) < 0x80;
    let [text, at] = ["", 0];
    for (const { digits, length } of groups) {
      const range = 2 ** (8 * length);
      const stored = bytes.readUIntBE(at, length);
      const value = (isNegative ? range - 1 - stored : stored) % (range / 2);
      text += String(value).padStart(digits, "0");
      at += length;
    }
    const whole = text.slice(0, precision - scale).replace(/^0+/, "") || "0";
    return `${isNegative ? "-" : ""}${whole}${scale > 0 ? `.${text.slice(-scale)}` : ""}`;
  }

  return { length: groups.reduce((sum, { length }) => sum + length, 0), print };
}
