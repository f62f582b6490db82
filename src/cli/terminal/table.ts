import type { Channel, Style } from "./channel.ts";
import { escapeText } from "./escape.ts";
import { widthOf } from "./width.ts";

/** Null is SQL's NULL. */
export type Cell = string | null | { text: string; style: Style };

export interface Heading {
  title: string;
  /** Numbers line up on the right. */
  numeric?: boolean;
}

type Screen = Pick<Channel, "paint" | "width">;

interface Shown {
  text: string;
  width: number;
}

const GAP = "  ";

/** A longer value is printed whole, but does not push every other row apart. */
const WIDEST_COLUMN = 80;

/** Lays out rows that may come in batches. Escapes every text and cuts none. */
export class Table {
  readonly #headings: Heading[];
  readonly #screen: Screen;
  readonly #titles: Shown[];
  readonly #widths: number[];
  readonly #stackWhenWide: boolean;
  #layout: "columns" | "stacked" | undefined;
  #stackedRows = 0;

  /** With `stackWhenWide`, rows too wide for the terminal take a line for each value. */
  constructor(headings: Heading[], screen: Screen, { stackWhenWide = false } = {}) {
    this.#headings = headings;
    this.#screen = screen;
    this.#stackWhenWide = stackWhenWide;
    this.#titles = headings.map(({ title }) => this.#show({ text: title, style: "bold" }));
    this.#widths = this.#titles.map(({ width }) => width);
  }

  /** The lines for these rows, after the headings if they are the first. */
  lines(cells: Cell[][]): string[] {
    const rows = cells.map((row) => row.map((cell) => this.#show(cell)));
    for (const row of rows) {
      row.forEach(({ width }, at) => {
        if (width <= WIDEST_COLUMN) this.#widths[at] = Math.max(this.#widths[at] ?? 0, width);
      });
    }

    const isFirst = this.#layout === undefined;
    this.#layout ??= this.#stackWhenWide && this.#overflows(rows) ? "stacked" : "columns";
    if (this.#layout === "stacked") return rows.flatMap((row) => this.#stack(row));
    const lines = rows.map((row) => this.#align(row));
    return isFirst ? [this.#align(this.#titles), this.#rule(), ...lines] : lines;
  }

  #show(cell: Cell): Shown {
    if (cell === null) return this.#show({ text: "NULL", style: "dim" });
    const text = escapeText(typeof cell === "string" ? cell : cell.text);
    return {
      text: typeof cell === "string" ? text : this.#screen.paint(cell.style, text),
      width: widthOf(text),
    };
  }

  #overflows(rows: Shown[][]): boolean {
    const rowWidth = (row: Shown[]) =>
      row.reduce((sum, { width }, at) => sum + Math.max(width, this.#widths[at] ?? 0), 0) +
      GAP.length * (row.length - 1);
    return this.#headings.length > 1 && rows.some((row) => rowWidth(row) > this.#screen.width);
  }

  #align(row: Shown[]): string {
    const cells = row.map(({ text, width }, at) => {
      const padding = " ".repeat(Math.max(0, (this.#widths[at] ?? 0) - width));
      return this.#headings[at]?.numeric ? padding + text : text + padding;
    });
    return cells.join(GAP).trimEnd();
  }

  #rule(): string {
    return this.#screen.paint("dim", this.#widths.map((width) => "─".repeat(width)).join(GAP));
  }

  #stack(row: Shown[]): string[] {
    const widest = Math.max(...this.#titles.map(({ width }) => width));
    const values = this.#titles.map(
      ({ text, width }, at) => text + " ".repeat(widest - width) + GAP + (row[at]?.text ?? ""),
    );
    return [this.#screen.paint("dim", `── row ${++this.#stackedRows} `.padEnd(40, "─")), ...values];
  }
}

export function tableLines(headings: Heading[], rows: Cell[][], screen: Screen): string[] {
  return new Table(headings, screen).lines(rows);
}

export function titled(...titles: string[]): Heading[] {
  return titles.map((title) => ({ title }));
}
