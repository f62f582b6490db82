const TOKENS: [spelling: string, directive: string][] = [
  ["yyyy", "%Y"],
  ["yy", "%y"],
  ["mmmm", "%B"],
  ["mmm", "%b"],
  ["mon", "%b"],
  ["mi", "%M"],
  ["mm?", "%m"],
  ["dddd|eeee", "%A"],
  ["ddd|eee", "%a"],
  ["dd?", "%d"],
  ["hh24|hh?", "%H"],
  ["sss+|f+", "%f"],
  ["ss?", "%S"],
  ["am/pm|a", "%p"],
  ["zz?|xxx", "%z"],
];
const TOKEN = new RegExp(TOKENS.map(([spelling]) => `(${spelling})`).join("|"), "gi");

function fromTokens(written: string): string {
  const format = written
    .replaceAll("'", "")
    .replaceAll(TOKEN, (_, ...groups: unknown[]) => TOKENS[groups.findIndex(Boolean)]?.[1] ?? "")
    // People write both months and minutes as `mm`, in either case.
    .replace(/(%H[:.]?)%m/, "$1%M");
  return format.includes("%p") ? format.replace("%H", "%I") : format;
}

/** A `date_format` as `strptime` takes it; undefined unless it has a year, a month and a day. */
export function strptimeFormat(written: string): string | undefined {
  const format = written.includes("%") ? written.replaceAll("%-", "%") : fromTokens(written);
  const isKnown = /^(?:%[YymbBdaAHIMSfpz]|[^%A-Za-z]|T)*$/.test(format);
  const isWhole = [/%[Yy]/g, /%[mbB]/g, /%d/g].every((part) => format.match(part)?.length === 1);
  return isKnown && isWhole ? format : undefined;
}
