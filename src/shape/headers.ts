import { lettersOf } from "./names.ts";

/** People retype headers, so `Order ID` in one file and `order_id` in the next are one column. */
export class HeaderSpellings {
  readonly #byLetters = new Map<string, Set<string>>();

  constructor(known: string[]) {
    for (const name of known) this.#alike(name).add(name);
  }

  #alike(name: string): Set<string> {
    const letters = lettersOf(name);
    const alike = this.#byLetters.get(letters) ?? new Set();
    this.#byLetters.set(letters, alike);
    return alike;
  }

  /** The header, with each name spelt as it first was. Names that could mean two columns stay as they are. */
  align(header: string[]): string[] {
    const inHeader = new Map<string, number>();
    for (const letters of header.map(lettersOf))
      inHeader.set(letters, (inHeader.get(letters) ?? 0) + 1);
    return header.map((name) => {
      const alike = this.#alike(name);
      const [first] = alike;
      if (first !== undefined && alike.size === 1 && inHeader.get(lettersOf(name)) === 1)
        return first;
      alike.add(name);
      return name;
    });
  }
}
