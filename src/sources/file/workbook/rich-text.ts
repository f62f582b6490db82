/** XML has no control characters, so workbooks write them as `_x000D_`. */
export function unescapeText(text: string): string {
  return text.replaceAll(/_x([\dA-Fa-f]{4})_/g, (_, hex: string) =>
    String.fromCharCode(Number.parseInt(hex, 16)),
  );
}

/** Gathers a string's runs, without their formats and the readings set above Japanese text. */
export class RichText {
  #text = "";
  #isInRun = false;
  #isPhonetic = false;

  open(name: string): void {
    if (name === "rPh") this.#isPhonetic = true;
    this.#isInRun = name === "t" && !this.#isPhonetic;
  }

  text(text: string): void {
    if (this.#isInRun) this.#text += text;
  }

  close(name: string): void {
    if (name === "rPh") this.#isPhonetic = false;
    this.#isInRun = false;
  }

  take(): string {
    const text = unescapeText(this.#text);
    this.#text = "";
    return text;
  }
}
