import { RowprintError } from "../../../model/errors.ts";
import { nearest } from "../../../model/spelling.ts";
import type { Input } from "../input.ts";
import type { FileOptions } from "../options.ts";
import type { Warn } from "../warnings.ts";
import { Archive } from "./archive.ts";
import { readBook, type Sheet } from "./book.ts";
import { type SheetRow, SheetRows } from "./sheet-rows.ts";

/** A sheet is taken to be as wide as the widest of its first rows. */
const MEASURED_ROWS = 1000;

const namesOf = (sheets: Sheet[]) => sheets.map(({ name }) => JSON.stringify(name)).join(", ");

/** By its name in any case, else by its place. */
function namedSheet(sheets: Sheet[], wanted: string, path: string): Sheet {
  const plain = (name: string) => name.trim().toLowerCase();
  const sheet =
    sheets.find(({ name }) => name === wanted) ??
    sheets.find(({ name }) => plain(name) === plain(wanted)) ??
    sheets[Number(wanted) - 1];
  if (sheet) return sheet;
  const guess = nearest(
    wanted,
    sheets.map(({ name }) => name),
  );
  throw new RowprintError("source", `${path} has no sheet ${JSON.stringify(wanted)}`, {
    hint: guess
      ? `Did you mean "${guess}"?`
      : `Set source.options.sheet to one of ${namesOf(sheets)}.`,
  });
}

function csvLine(cells: SheetRow["cells"], width: number): string {
  const fields = Array.from({ length: Math.max(cells.length, width) }, (_, index) => {
    const cell = cells[index] ?? "";
    return /[\n\r",]|^ /.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
  });
  return `${fields.join(",")}\n`;
}

/** Each row is a record, the empty ones too, so that records keep the numbers of their rows. */
async function* asCsv(pages: AsyncIterable<SheetRow[]>, firstRow: number): AsyncGenerator<string> {
  let waiting: SheetRow[] = [];
  let width: number | undefined;
  let last = 0;
  function flush(): string {
    const fields = (width ??= Math.max(0, ...waiting.map(({ cells }) => cells.length)));
    const lines = waiting.map(({ number, cells }) => {
      const gap = "\n".repeat(number - last - 1);
      last = number;
      return gap + csvLine(cells, fields);
    });
    waiting = [];
    return lines.join("");
  }
  for await (const page of pages) {
    waiting.push(...page.filter(({ number }) => number >= firstRow));
    if (width !== undefined || waiting.length >= MEASURED_ROWS) yield flush();
  }
  yield flush();
}

/** Opens a workbook, and gives a way to read one of its sheets as CSV, any number of times. */
export async function openSheet(
  input: Input,
  options: FileOptions,
  warn: Warn,
): Promise<() => AsyncGenerator<string>> {
  const archive = await Archive.open(input);
  const book = await readBook(archive);

  async function* pagesOf({ name, part }: Sheet): AsyncGenerator<SheetRow[]> {
    const place = `${input.path}, sheet ${JSON.stringify(name)}`;
    const rows = new SheetRows(book, options.decimal_separator ?? ".", place);
    let sinceRow = 0;
    let lastRow = 0;
    for await (const length of archive.stream(part, rows)) {
      sinceRow = rows.current === lastRow ? sinceRow + length : 0;
      lastRow = rows.current;
      if (sinceRow > options.max_record_bytes) {
        throw new RowprintError(
          "limit",
          `${place}: row ${lastRow} is longer than ${options.max_record_bytes} bytes`,
          { hint: "Raise source.options.max_record_bytes." },
        );
      }
      yield rows.finished.splice(0);
    }
  }

  async function firstWithRows(): Promise<Sheet | undefined> {
    const visible = book.sheets.filter(({ isHidden }) => !isHidden);
    for (const sheet of visible.slice(0, -1)) {
      for await (const page of pagesOf(sheet)) if (page.length > 0) return sheet;
    }
    return visible.at(-1) ?? book.sheets[0];
  }

  const sheet =
    options.sheet === undefined
      ? await firstWithRows()
      : namedSheet(book.sheets, options.sheet, input.path);
  if (!sheet) {
    throw new RowprintError("bad_data", `${input.path} has no worksheet`, {
      hint: "Open it, and save it as an Excel Workbook (.xlsx).",
    });
  }
  const others = book.sheets.filter((each) => each !== sheet);
  if (others.length > 0 && options.sheet === undefined) {
    warn(
      "sheets that are not read",
      `${input.path}: read the sheet ${namesOf([sheet])}, and not ${namesOf(others)}. To choose, set source.options.sheet.`,
    );
  }
  return () => asCsv(pagesOf(sheet), options.header_row ?? 0);
}
