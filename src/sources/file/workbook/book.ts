import type { Archive, Attributes } from "./archive.ts";
import { type CellStyle, styleOf } from "./cell-values.ts";
import { RichText } from "./rich-text.ts";

export interface Sheet {
  name: string;
  part: string;
  isHidden: boolean;
}

/** What all of a workbook's sheets share. */
export interface Book {
  sheets: Sheet[];
  strings: string[];
  styles: CellStyle[];
  /** Its dates count from 1904, as on early Macs. */
  is1904: boolean;
}

async function readStrings(archive: Archive, part: string): Promise<string[]> {
  const strings: string[] = [];
  const item = new RichText();
  await archive.read(part, {
    open: (name) => item.open(name),
    text: (text) => item.text(text),
    close(name) {
      item.close(name);
      if (name === "si") strings.push(item.take());
    },
  });
  return strings;
}

async function readStyles(archive: Archive, part: string): Promise<CellStyle[]> {
  const codes = new Map<string | undefined, string | undefined>();
  const ids: (string | undefined)[] = [];
  let section = "";
  await archive.read(part, {
    open(name, { numFmtId, formatCode }) {
      if (["numFmts", "cellStyleXfs", "cellXfs", "dxfs"].includes(name)) section = name;
      if (section === "numFmts" && name === "numFmt") codes.set(numFmtId, formatCode);
      if (section === "cellXfs" && name === "xf") ids.push(numFmtId);
    },
  });
  return ids.map((id) => styleOf(Number(id), codes.get(id)));
}

function relationshipId(attributes: Attributes): string | undefined {
  return Object.entries(attributes).find(([name]) => name.endsWith(":id"))?.[1];
}

export async function readBook(archive: Archive): Promise<Book> {
  const main = (await archive.relationships("")).find(({ kind }) => kind === "officeDocument");
  const part = main?.part ?? "xl/workbook.xml";
  const related = await archive.relationships(part);
  const book: Book = { sheets: [], strings: [], styles: [], is1904: false };
  await archive.read(part, {
    open(element, attributes) {
      const { date1904, name = "", state = "visible" } = attributes;
      if (element === "workbookPr") book.is1904 ||= date1904 === "1" || date1904 === "true";
      if (element !== "sheet") return;
      const sheet = related.find(({ id }) => id === relationshipId(attributes));
      if (sheet?.kind === "worksheet")
        book.sheets.push({ name, part: sheet.part, isHidden: state !== "visible" });
    },
  });
  for (const { kind, part: other } of related) {
    if (kind === "sharedStrings") book.strings = await readStrings(archive, other);
    if (kind === "styles") book.styles = await readStyles(archive, other);
  }
  return book;
}
