import { getFormatDateInfo } from "numfmt";
import { NUMBER_CELL } from "../../batch.ts";

/** What a cell's format says of the number in it. `digits` is for formats such as `00000`. */
export type CellStyle =
  | { kind: "date" | "datetime" | "time" | "duration" }
  | { kind: "number"; digits: number };

const DAY_MS = 86_400_000;
const DAYS_TO_1970 = { from1900: 25_569, from1904: 24_107 };
/** 1 March 1900. Before it, Excel counts a 29 February that never was. */
const FIRST_TRUE_DAY = 61;
const LAST_DAY = 2_958_465;

/** Formats that a workbook names by number alone (ECMA-376, part 1, 18.8.30). */
const BUILT_IN: [first: number, last: number, kind: Exclude<CellStyle["kind"], "number">][] = [
  [14, 17, "date"],
  [18, 21, "time"],
  [22, 22, "datetime"],
  [27, 31, "date"],
  [32, 35, "time"],
  [36, 36, "date"],
  [45, 45, "time"],
  [46, 46, "duration"],
  [47, 47, "time"],
  [50, 58, "date"],
];

export const PLAIN: CellStyle = { kind: "number", digits: 0 };

export function styleOf(id: number, code: string | undefined): CellStyle {
  if (code === undefined) {
    const kind = BUILT_IN.find(([first, last]) => id >= first && id <= last)?.[2];
    return kind ? { kind } : PLAIN;
  }
  if (/^0+$/.test(code)) return { kind: "number", digits: code.length };
  if (/\[(h+|m+|s+)\]/i.test(code)) return { kind: "duration" };
  const { type } = getFormatDateInfo(code);
  return type === "none" ? PLAIN : { kind: type };
}

function clock(milliseconds: number): string {
  const hours = String(Math.floor(milliseconds / 3_600_000)).padStart(2, "0");
  return (
    hours +
    new Date(milliseconds)
      .toISOString()
      .slice(13, -1)
      .replace(/\.000$/, "")
  );
}

/** Excel keeps times to the millisecond; what lies beyond is a double's noise. */
function timeText(serial: number, kind: CellStyle["kind"], is1904: boolean): string {
  const milliseconds = Math.round(serial * DAY_MS);
  const [day, time] = [Math.floor(milliseconds / DAY_MS), milliseconds % DAY_MS];
  if (kind === "duration" || (day === 0 && (kind === "time" || !is1904)))
    return clock(milliseconds);
  const start = is1904
    ? DAYS_TO_1970.from1904
    : DAYS_TO_1970.from1900 - Number(day < FIRST_TRUE_DAY);
  const isFalseDay = !is1904 && day === FIRST_TRUE_DAY - 1;
  const date = isFalseDay
    ? "1900-02-29"
    : new Date((day - start) * DAY_MS).toISOString().slice(0, 10);
  return kind === "date" && time === 0 ? date : `${date} ${clock(time)}`;
}

/** A cell is a double, which Excel writes with 17 digits: `1.1000000000000001` was typed as 1.1. */
function shortest(written: string): string {
  const digits = written.replaceAll(/[eE].*|\D/g, "").replace(/^0+/, "").length;
  const isExactAsWritten = /^-?\d+$/.test(written) || digits > 17;
  return isExactAsWritten || !Number.isFinite(Number(written)) ? written : String(Number(written));
}

export function numberText(
  written: string,
  style: CellStyle,
  { is1904, decimalSeparator }: { is1904: boolean; decimalSeparator: string },
): string {
  const serial = Number(written);
  if (style.kind !== "number" && serial >= 0 && serial < LAST_DAY + 1)
    return timeText(serial, style.kind, is1904);
  const number = shortest(written);
  if (decimalSeparator === "." && /^-?[1-9]\d{0,2}\.\d{3}$/.test(number))
    return number + NUMBER_CELL;
  const isCode = style.kind === "number" && /^\d+$/.test(number);
  return isCode ? number.padStart(style.digits, "0") : number.replace(".", decimalSeparator);
}
