import type { NamePart } from "./analysis.ts";
import type { Dialect } from "./dialects.ts";
import { splitPath } from "./names.ts";
import { type Token, unquote } from "./tokens.ts";

type Test = (word: string, at: number) => boolean;

/** The first place from `from` on that passes, outside parentheses and CASE; else the end. */
export function findOutside(tokens: Token[], test: Test, from = 0): number {
  const closers: string[] = [];
  for (let at = from; at < tokens.length; at++) {
    const { word = "", kind } = tokens[at] ?? {};
    if (word === ";" || kind === "break") return at;
    if (tokens[at - 1]?.word === "." && kind === "word") continue;
    if (closers.length === 0 && test(word, at)) return at;
    if (word === closers.at(-1)) closers.pop();
    else if (word === "(") closers.push(")");
    else if (word === "[") closers.push("]");
    else if (word === "CASE") closers.push("END");
  }
  return tokens.length;
}

export function splitAtCommas(tokens: Token[]): Token[][] {
  const parts: Token[][] = [];
  for (let from = 0; from < tokens.length;) {
    const end = findOutside(tokens, (word) => word === ",", from);
    parts.push(tokens.slice(from, end));
    from = end + 1;
  }
  return parts;
}

/** Reads the head of a statement, word by word. */
export class Cursor {
  readonly tokens: Token[];
  readonly dialect: Dialect;
  at: number;

  constructor(tokens: Token[], dialect: Dialect, at = 0) {
    this.tokens = tokens;
    this.dialect = dialect;
    this.at = at;
  }

  get token(): Token | undefined {
    return this.tokens[this.at];
  }

  word(ahead = 0): string {
    return this.tokens[this.at + ahead]?.word ?? "";
  }

  /** Moves past the first of these phrases that comes next, and says whether one did. */
  take(...phrases: string[]): boolean {
    const next = this.word();
    const found = phrases
      .filter((phrase) => phrase.startsWith(next))
      .map((phrase) => phrase.split(" "))
      .find((words) => words.every((word, ahead) => this.word(ahead) === word));
    this.at += found?.length ?? 0;
    return found !== undefined;
  }

  /** The tokens up to the first that passes, or to the end of the statement. */
  until(test: Test = () => false): Token[] {
    const from = this.at;
    this.at = findOutside(this.tokens, test, from);
    return this.tokens.slice(from, this.at);
  }

  /** What is inside the parentheses that come next. */
  group(): Token[] | undefined {
    if (!this.take("(")) return undefined;
    const inside = this.until((word) => word === ")");
    this.take(")");
    return inside;
  }

  /** A dotted name; empty if none comes next. */
  path(): NamePart[] {
    const parts: NamePart[] = [];
    do {
      const { token } = this;
      // T-SQL may leave out the schema, as in `db..orders`.
      if (token?.word === "." && parts.length > 0) continue;
      if (!token || !["word", "name", "string"].includes(token.kind)) break;
      this.at++;
      const quoted = token.kind !== "word";
      const name = quoted ? unquote(token) : token.text + this.#hyphenated();
      parts.push(...splitPath({ name, quoted }, this.dialect));
    } while (this.take("."));
    return parts;
  }

  paths(): NamePart[][] {
    const paths = [this.path()];
    while (this.take(",")) paths.push(this.path());
    return paths.filter((path) => path.length > 0);
  }

  /** The rest of a BigQuery project's name, as in `my-project-1`. */
  #hyphenated(): string {
    let rest = "";
    while (this.dialect === "bigquery" && this.word() === "-" && !this.token?.isSpaced) {
      rest += `-${this.tokens[this.at + 1]?.text ?? ""}`;
      this.at += 2;
    }
    return rest;
  }
}
