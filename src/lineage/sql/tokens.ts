import { type Dialect, hasTrait } from "./dialects.ts";
import { MAX_STATEMENT_BYTES } from "./limits.ts";

/** Scripts are cut up with tokens of our own, since the parser's fail on a file as a whole. */
export interface Token {
  /** A `break` ends a batch, as GO does. `unclosed` is a quote or comment that runs to the end. */
  kind: "word" | "name" | "string" | "number" | "symbol" | "break" | "unclosed";
  text: string;
  /** A word in capitals, or a symbol. Empty for all else, so that no string is taken for a keyword. */
  word: string;
  start: number;
  line: number;
  /** Whether space or a comment comes before it. */
  isSpaced: boolean;
}

type Rule = [Token["kind"] | "space", RegExp];

/** More would overflow the matcher's stack, and fit in no statement. */
const MAX_ESCAPES = MAX_STATEMENT_BYTES / 2;

function quoted(quote: string, hasEscapes: boolean): string {
  const plain = hasEscapes ? String.raw`[^${quote}\\]*` : `[^${quote}]*`;
  const escape = hasEscapes ? String.raw`${quote}${quote}|\\[^]` : quote + quote;
  return `${quote}${plain}(?:(?:${escape})${plain}){0,${MAX_ESCAPES}}${quote}`;
}

function rulesOf(dialect: Dialect): Rule[] {
  const escapes = hasTrait(dialect, "backslashEscapes");
  const hasStrings = hasTrait(dialect, "doubleQuotedStrings");
  const marks = hasTrait(dialect, "hashComments") ? "@" : "@#";
  const rules: [Rule[0], string | false][] = [
    ["break", String.raw`(?<=^[ \t]*)go(?:[ \t]+\d+)?(?=[ \t]*(?:;[ \t]*)?(?:--.*)?$)`],
    ["break", dialect === "oracle" && String.raw`(?<=^[ \t]*)/(?=[ \t]*$)`],
    ["space", String.raw`\s+|--.*|(?<=^[ \t]*)\\[a-z].*`],
    ["space", hasTrait(dialect, "hashComments") && "#.*"],
    ["space", dialect === "snowflake" && String.raw`(?<!:)//.*`],
    ["space", dialect === "oracle" && String.raw`^(?:prompt|rem|spool|whenever)(?:[ \t].*)?$`],
    ["string", dialect === "bigquery" && `[rb]{0,2}(?:'''[^]*?'''|"""[^]*?""")`],
    ["string", escapes && `r(?:'[^']*'|"[^"]*")`],
    [
      "string",
      dialect === "oracle" &&
        String.raw`n?q'(?:\[[^]*?\]|\{[^]*?\}|\([^]*?\)|<[^]*?>|([^\s[{(<])[^]*?\1)'`,
    ],
    ["string", `e${quoted("'", true)}|[nxb]?${quoted("'", escapes)}`],
    ["string", hasTrait(dialect, "dollarStrings") && String.raw`(\$(?:[a-z_]\w*)?\$)[^]*?\1`],
    [hasStrings ? "string" : "name", quoted('"', hasStrings)],
    ["name", quoted("`", false)],
    ["name", hasTrait(dialect, "bracketedNames") && String.raw`\[(?:[^\]\n]|\]\]){1,256}\]`],
    ["unclosed", "['\"`][^]*"],
    ["unclosed", hasTrait(dialect, "dollarStrings") && String.raw`\$(?:[a-z_]\w*)?\$[^]*`],
    ["unclosed", dialect === "oracle" && "n?q'[^]*"],
    ["number", String.raw`\d\w*`],
    ["word", String.raw`[${marks}]*[\p{L}_][\p{L}\p{M}\p{N}_$${marks}]*`],
    ["symbol", ":=|::|[^]"],
  ];
  return rules.flatMap(([kind, pattern]): Rule[] =>
    pattern ? [[kind, new RegExp(pattern, "imuy")]] : [],
  );
}

const rulesByDialect = new Map<Dialect, Rule[]>();

function matchAt(pattern: RegExp, sql: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(sql);
}

function comment(sql: string, start: number, nests: boolean): [Rule[0], string] {
  const marks = nests ? /\/\*|\*\//gu : /\*\//gu;
  marks.lastIndex = start + 2;
  for (let depth = 1; depth > 0;) {
    const mark = marks.exec(sql);
    if (!mark) return ["unclosed", sql.slice(start)];
    depth += mark[0] === "/*" ? 1 : -1;
  }
  return ["space", sql.slice(start, marks.lastIndex)];
}

function ruleAt(rules: Rule[], sql: string, at: number): [Rule[0], string] {
  for (const [kind, pattern] of rules) {
    const match = matchAt(pattern, sql, at);
    if (match) return [kind, match[0]];
  }
  throw new Error("The last rule matches any character");
}

const DELIMITER = /^delimiter[ \t]+(\S+)[ \t]*$/imuy;
/** The rows after psql's `COPY … FROM stdin;`. */
const COPY_ROWS = /(?<=from stdin);[^]*?(?:^\\\.|$(?![^]))/imuy;

export function tokenize(sql: string, dialect: Dialect, firstLine = 1): Token[] {
  const rules = rulesByDialect.get(dialect) ?? rulesOf(dialect);
  rulesByDialect.set(dialect, rules);
  const nests = hasTrait(dialect, "nestedComments");
  let delimiter: string | undefined;

  function pieceAt(at: number): [Rule[0], string] {
    if (delimiter && sql.startsWith(delimiter, at)) return ["break", delimiter];
    if (sql.startsWith("/*", at)) return comment(sql, at, nests);
    const command = matchAt(DELIMITER, sql, at) ?? matchAt(COPY_ROWS, sql, at);
    if (command?.[1]) delimiter = command[1] === ";" ? undefined : command[1];
    if (command) return ["break", command[0]];
    const [kind, text] = ruleAt(rules, sql, at);
    // As in `END$$`.
    const cut = delimiter && kind === "word" ? text.indexOf(delimiter) : -1;
    return [kind, cut > 0 ? text.slice(0, cut) : text];
  }

  const tokens: Token[] = [];
  let [line, isSpaced] = [firstLine, false];
  for (let start = 0; start < sql.length;) {
    const [kind, text] = pieceAt(start);
    if (kind !== "space") {
      const word = kind === "word" || kind === "symbol" ? text.toUpperCase() : "";
      tokens.push({ kind, text, word, start, line, isSpaced });
    }
    isSpaced = kind === "space";
    line += text.match(/\r\n?|\n/gu)?.length ?? 0;
    start += text.length;
  }
  return tokens;
}

/** What is between a string's or a name's quotes. */
export function unquote({ text }: Token): string {
  const tag = /^\$\w*\$/u.exec(text)?.[0];
  if (tag) return text.slice(tag.length, -tag.length);
  const quote = text.slice(-1);
  return text
    .replace(/^[a-z]*./iu, "")
    .slice(0, -1)
    .replaceAll(quote + quote, quote);
}

/** Tokens of our own making, on the line of `near`. */
export function made(sql: string, near: Token | undefined): Token[] {
  return tokenize(` ${sql}`, "ansi", near?.line);
}

/** The SQL without its comments. Each token keeps its line, counted from the first. */
export function render(tokens: Token[]): string {
  let line = tokens[0]?.line ?? 1;
  const pieces = tokens.map((token) => {
    const lead = token.line > line ? "\n".repeat(token.line - line) : token.isSpaced ? " " : "";
    line = Math.max(line, token.line) + (token.text.match(/\n/gu)?.length ?? 0);
    return lead + token.text;
  });
  return pieces.join("");
}

export function joinWithCommas(parts: Token[][]): Token[] {
  return parts.flatMap((part, at) => (at === 0 ? part : [...made(",", part[0]), ...part]));
}

export function spaced([first, ...rest]: Token[]): Token[] {
  return first ? [{ ...first, isSpaced: true }, ...rest] : [];
}
