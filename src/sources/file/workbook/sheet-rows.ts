import { RowprintError } from "../../../model/errors.ts";
import type { Attributes, XmlHandler } from "./archive.ts";
import type { Book } from "./book.ts";
import { numberText, PLAIN } from "./cell-values.ts";
import { RichText, unescapeText } from "./rich-text.ts";

const LAST_ROW = 2 ** 20;
const LAST_COLUMN = 2 ** 14;

/** A row with at least one value. `cells` has holes where cells are empty. */
export interface SheetRow {
  number: number;
  cells: (string | undefined)[];
}

function columnIndex(reference: string): number {
  let index = 0;
  for (let at = 0; reference.charCodeAt(at) >= 0x41; at++)
    index = index * 26 + (reference.charCodeAt(at) & 0x1f);
  return index - 1;
}

/** Turns a worksheet's XML into rows of text, as a CSV file would hold them. */
export class SheetRows implements XmlHandler {
  /** The reader empties this as it goes. */
  readonly finished: SheetRow[] = [];
  readonly #book: Book & { decimalSeparator: string };
  readonly #place: string;
  readonly #inline = new RichText();
  #row: SheetRow = { number: 0, cells: [] };
  #column = -1;
  #cell: Attributes = {};
  #value = "";
  #isInValue = false;
  #hasFormula = false;

  /** `place` names the file and the sheet, for messages. */
  constructor(book: Book, decimalSeparator: string, place: string) {
    this.#book = { ...book, decimalSeparator };
    this.#place = place;
  }

  /** The number of the row that is being read. */
  get current(): number {
    return this.#row.number;
  }

  open(name: string, attributes: Attributes): void {
    const { r: reference } = attributes;
    this.#inline.open(name);
    this.#isInValue = name === "v";
    if (name === "f") this.#hasFormula = true;
    if (name === "row") {
      const number = reference ? Number(reference) : this.#row.number + 1;
      if (!(number > this.#row.number && number <= LAST_ROW))
        throw new Error(`row ${number} is out of place`);
      [this.#row, this.#column] = [{ number, cells: [] }, -1];
    } else if (name === "c") {
      const column = reference ? columnIndex(reference) : this.#column + 1;
      if (column <= this.#column || column >= LAST_COLUMN)
        throw new Error(`a cell of row ${this.#row.number} is out of place`);
      [this.#column, this.#cell, this.#value, this.#hasFormula] = [column, attributes, "", false];
    }
  }

  text(text: string): void {
    if (this.#isInValue) this.#value += text;
    else this.#inline.text(text);
  }

  close(name: string): void {
    this.#inline.close(name);
    this.#isInValue = false;
    if (name === "row" && this.#row.cells.length > 0) this.finished.push(this.#row);
    const text = name === "c" && this.#cellText();
    if (text) this.#row.cells[this.#column] = text;
  }

  #cellText(): string {
    const { t: type = "n", s: style = "0" } = this.#cell;
    const value = this.#value;
    if (type === "inlineStr") return this.#inline.take() || unescapeText(value);
    if (type === "str") return unescapeText(value);
    if (value === "" && this.#hasFormula) throw this.#uncalculated();
    if (value === "" || type === "e" || type === "d") return value;
    if (type === "b") return String(value === "1" || value === "true");
    if (type !== "s")
      return numberText(value.trim(), this.#book.styles[Number(style)] ?? PLAIN, this.#book);
    const shared = this.#book.strings[Number(value)];
    if (shared === undefined)
      throw new Error(`the text of a cell in row ${this.#row.number} is missing`);
    return shared;
  }

  #uncalculated(): RowprintError {
    const cell = this.#cell["r"] ?? `${this.#column + 1} of row ${this.#row.number}`;
    return new RowprintError(
      "bad_data",
      `${this.#place}: the cell ${cell} has a formula, but no saved result`,
      { hint: "Open the workbook in a spreadsheet program and save it, so that it is calculated." },
    );
  }
}
