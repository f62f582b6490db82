import type { Sample } from "./csv-sample.ts";
import type { CsvScanner } from "./csv-scanner.ts";

/** Names the unnamed after their place, and numbers repeats, around the names that the file has. */
function distinctNames(cells: string[]): string[] {
  const written = new Set(cells);
  const used = new Set<string>();
  return cells.map((cell, index) => {
    const base = cell || `column_${index + 1}`;
    let name = base;
    for (let copy = 2; used.has(name) || (name !== cell && written.has(name)); copy++) {
      name = `${base}_${copy}`;
    }
    used.add(name);
    return name;
  });
}

/** A CSV file's columns. One with no name is left out until a row has a value in it. */
export class CsvColumns {
  /** The names of the columns in use. A new array whenever they change. */
  header: string[] = [];
  readonly #delimiter: string;
  readonly #isPadded: boolean;
  readonly #names: string[];
  /** Fields up to the last that has a name. */
  readonly #fewestFields: number;
  /** More than the header has, where most rows end in delimiters that the header lacks. */
  readonly #paddedFields: number;
  #used: number[] = [];
  #unused: number[] = [];

  constructor({ delimiter, header, body, isPadded = false }: Sample, hasHeader: boolean) {
    const { cells } = header;
    this.#delimiter = delimiter;
    this.#isPadded = isPadded;
    this.#names = distinctNames(hasHeader ? cells : cells.map(() => ""));
    this.#fewestFields = hasHeader ? cells.findLastIndex(Boolean) + 1 : cells.length;
    const widths = body.map((row) => row.cells.length).toSorted((a, b) => a - b);
    this.#paddedFields = widths[(widths.length - 1) >> 1] ?? 0;
    this.#use(
      (index) =>
        !hasHeader ||
        body.length === 0 ||
        Boolean(cells[index]) ||
        body.some((row) => row.cells[index]),
    );
  }

  get width(): number {
    return this.#names.length;
  }

  /** Whether a strictly quoted row of the right width can be spooled as it is. */
  get takesRowsAsWritten(): boolean {
    return this.#unused.length === 0 && !this.#isPadded;
  }

  lacksFields(row: CsvScanner): boolean {
    return row.fields < this.#fewestFields;
  }

  /** An empty extra field in only some rows may come from an unquoted delimiter, so it counts. */
  hasExtraFields(row: CsvScanner): boolean {
    if (row.fields <= this.width) return false;
    if (row.fields !== this.#paddedFields) return true;
    for (let field = this.width; field < row.fields; field++) if (row.raw(field)) return true;
    return false;
  }

  /** The row's fields for `header`, which this may widen, quoted strictly. */
  spell(row: CsvScanner, raw: string): string {
    if (this.takesRowsAsWritten) {
      if (row.quoting === "strict" && row.fields === this.width) return raw;
    } else if (this.#unused.some((field) => row.value(field))) {
      const used = new Set(this.#used);
      this.#use((field) => used.has(field) || row.value(field) !== "");
    }
    const fields = this.#used.map((field) => row.strict(field, this.#isPadded));
    return fields.join(this.#delimiter);
  }

  #use(isUsed: (field: number) => boolean): void {
    const fields = [...this.#names.keys()];
    this.#used = fields.filter(isUsed);
    this.#unused = fields.filter((field) => !isUsed(field));
    this.header = this.#names.filter((_, field) => isUsed(field));
  }
}
