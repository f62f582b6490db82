import { NUMBER_CELL } from "../batch.ts";
import { CsvScanner, type Quoting } from "./csv-scanner.ts";
import { nextLine } from "./lines.ts";

const SAMPLE_ROWS = 60;
const MOST_TITLE_ROWS = 30;

const NUMBER_OR_DATE = /^[-+]?[.,]?\d[\d\s.,:/TZ+-]*$/;
const YEAR = /^(19|20)\d\d$/;

/** A row that is not blank. */
export interface SampleRow {
  line: number;
  start: number;
  end: number;
  /** The line after it. */
  nextLine: number;
  /** Without the spaces around them. */
  cells: string[];
  /** How many cells are not empty. */
  filled: number;
  quoting: Quoting;
  /** Whether a space follows each delimiter, as in `1, Ann`. */
  isSpaced: boolean;
}

/** A file's first rows as one delimiter splits them, and which of them is then the header. */
export interface Sample {
  delimiter: string;
  titles: SampleRow[];
  header: SampleRow;
  body: SampleRow[];
  /** Set where the spaces around values are layout, not data. */
  isPadded?: boolean;
}

export interface SampleText {
  text: string;
  /** Whether the file ends with the text. */
  isWhole: boolean;
  isSheet: boolean;
  start: number;
  line: number;
}

export function takeSample(
  source: SampleText,
  delimiter: string,
  mayHaveTitles: boolean,
): Sample | undefined {
  const rows = readRows(source, delimiter);
  const index = mayHaveTitles ? findHeader(rows) : 0;
  const header = rows[index];
  return header && { delimiter, titles: rows.slice(0, index), header, body: rows.slice(index + 1) };
}

/** The share of the rows that have the header's fields, give or take empty ones at the end. */
export function agreement(header: SampleRow, body: SampleRow[]): number {
  const named = header.cells.findLastIndex(Boolean) + 1;
  const fitting = body.filter(
    ({ cells }) => cells.length >= named && !cells.slice(header.cells.length).some(Boolean),
  );
  return body.length === 0 ? 1 : fitting.length / body.length;
}

export function looksLikeNames({ cells }: SampleRow): boolean {
  const filled = cells.filter(Boolean);
  return filled.every(
    (cell, index) => !NUMBER_OR_DATE.test(cell) || (index > 0 && YEAR.test(cell)),
  );
}

function readRows(
  { text, isWhole, isSheet, start, line }: SampleText,
  delimiter: string,
): SampleRow[] {
  const scanner = new CsvScanner(delimiter);
  const rows: SampleRow[] = [];
  while (start < text.length && rows.length < SAMPLE_ROWS) {
    scanner.scan(text, start);
    const { end, quoting } = scanner;
    if (!isWhole && (end === text.length || quoting === "unclosed")) break;
    const cells: string[] = [];
    if (!scanner.isSplit) cells.push(text.slice(start, end));
    else
      for (let at = 0; at < scanner.fields; at++)
        cells.push(scanner.value(at).replace(NUMBER_CELL, "").trim());
    const filled = cells.filter(Boolean).length;
    const following = line + (isSheet ? 0 : scanner.lineBreaks) + 1;
    const isSpaced = cells.every((_, at) => at === 0 || /^( |"|$)/.test(scanner.raw(at)));
    if (filled > 0)
      rows.push({ line, start, end, nextLine: following, cells, filled, quoting, isSpaced });
    start = nextLine(text, end);
    line = following;
  }
  return rows;
}

/** The first row, unless a later one reads as names, fits what follows and has only titles above. */
function findHeader(rows: SampleRow[]): number {
  const found = rows.slice(0, MOST_TITLE_ROWS + 1).findLastIndex((row, index) => {
    const previous = rows[index - 1];
    if (!previous || row.filled < 2) return false;
    const isSetApart = previous.nextLine < row.line;
    const body = rows.slice(index + 1);
    // A lone column in which a few values hold a comma looks much the same.
    const isMoreThanOneColumn =
      previous.cells.length > 1 ||
      body.length >= index ||
      !body.every(looksLikeNames) ||
      (row.filled > 2 && isSetApart);
    return (
      isMoreThanOneColumn &&
      (isSetApart || body.length > 0) &&
      rows
        .slice(0, index)
        .every(
          (above) => isTitle(above, row, isSetApart) || isCaption(above, rows[0], isSetApart),
        ) &&
      looksLikeNames(row) &&
      agreement(row, body) > 0.5
    );
  });
  return Math.max(found, 0);
}

function isTitle(row: SampleRow, header: SampleRow, isSetApart: boolean): boolean {
  if (row.cells[0]?.startsWith("#") && row.cells.length !== header.cells.length) return true;
  // An unnamed first column, as in `,value`, marks a header and not a title.
  if (row.cells.length === 2 && !row.cells[0]) return false;
  return row.filled === 1 || row.filled * (isSetApart ? 1 : 2) < header.filled;
}

/** Such as `Period:,March`, or `Generated,2030-03-04` between a title and a blank row. */
function isCaption(row: SampleRow, first: SampleRow | undefined, isSetApart: boolean): boolean {
  if (row.filled !== 2 || first?.filled !== 1) return false;
  return row.cells.some((cell) => cell.endsWith(":")) || (isSetApart && !looksLikeNames(row));
}
