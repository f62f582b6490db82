import {
  type ColumnType,
  decimalType,
  digitsOf,
  elementType,
  isFloating,
  isInstant,
  isInteger,
  isNumeric,
  parseType,
} from "./types.ts";

/** A double gives back every decimal of this many digits. */
const DOUBLE_DIGITS = 15;

/** Whether `wide` holds every value of `narrow`, unchanged in meaning. */
export function holds(wide: ColumnType, narrow: ColumnType): boolean {
  if (wide === narrow) return true;
  const [wideElement, narrowElement] = [elementType(wide), elementType(narrow)];
  if (wideElement && narrowElement) return holds(wideElement, narrowElement);
  if (wide === "timestamp") return narrow === "date";
  const [room, needed] = [digitsOf(wide), digitsOf(narrow)];
  if (wide === "double") {
    return narrow === "float" || (!!needed && needed.whole + needed.scale <= DOUBLE_DIGITS);
  }
  if (!room || !needed) return false;
  if (!isInteger(wide)) return room.whole >= needed.whole && room.scale >= needed.scale;
  const losesSign = wide.startsWith("u") && !narrow.startsWith("u");
  return needed.scale === 0 && room.whole > needed.whole && !losesSign;
}

/** The narrowest type of their family that holds both, if there is one. */
export function commonType(a: ColumnType, b: ColumnType): ColumnType | undefined {
  if (holds(a, b)) return a;
  if (holds(b, a)) return b;
  const [elementA, elementB] = [elementType(a), elementType(b)];
  if (elementA && elementB) {
    const element = commonType(elementA, elementB);
    return element && parseType(`${element}[]`);
  }
  if (isFloating(a) || isFloating(b)) {
    return holds("double", a) && holds("double", b) ? "double" : undefined;
  }
  const [digitsA, digitsB] = [digitsOf(a), digitsOf(b)];
  if (!digitsA || !digitsB) return undefined;
  if (holds("bigint", a) && holds("bigint", b)) return "bigint";
  const scale = Math.max(digitsA.scale, digitsB.scale);
  return decimalType(Math.max(digitsA.whole, digitsB.whole) + scale, scale);
}

export function sameFamily(a: ColumnType, b: ColumnType): boolean {
  const isZoneless = (type: ColumnType) => isInstant(type) && type !== "timestamptz";
  return a === b || (isNumeric(a) && isNumeric(b)) || (isZoneless(a) && isZoneless(b));
}
