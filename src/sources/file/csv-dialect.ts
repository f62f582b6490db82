import {
  agreement,
  looksLikeNames,
  type Sample,
  type SampleText,
  takeSample,
} from "./csv-sample.ts";
import type { Cursor } from "./framing.ts";
import { lineEnd, nextLine } from "./lines.ts";
import type { FileOptions } from "./options.ts";

const DELIMITERS = [",", ";", "\t", "|"];
const SEPARATOR_LINE = /^"?sep=([^\n\r"\w\u0080-\uffff])"?[,;\t ]*(?=[\n\r]|$)/i;
const SET_HEADER_ROW = "set source.options.header_row";

/** Finds a file's delimiter and header from its first text; undefined if that has no row. */
export function findDialect(
  text: string,
  isWhole: boolean,
  options: FileOptions & { prefersTabs: boolean },
  cursor: Cursor,
): Sample | undefined {
  const announced = SEPARATOR_LINE.exec(text)?.[1];
  const line = options.header_row || (announced ? 2 : 1);
  let start = 0;
  for (let skipped = 1; skipped < line && start < text.length; skipped++) {
    start = nextLine(text, lineEnd(text, start));
  }
  const source: SampleText = { text, isWhole, isSheet: cursor.isSheet, start, line };
  const declared =
    options.delimiter?.replace(/^(tab|\\t)$/, "\t") ??
    announced ??
    (options.format === "tsv" ? "\t" : undefined);
  const samples = (
    declared
      ? [declared]
      : DELIMITERS.filter((one) => one === "," || one === "\t" || text.includes(one))
  )
    .map((delimiter) => takeSample(source, delimiter, options.header_row === undefined))
    .filter((sample) => sample !== undefined);
  if (samples.length === 0 && isWhole && options.header_row && text.trim()) {
    throw cursor.badData(
      "the file ends before its header",
      "Check source.options.header_row.",
      line,
    );
  }
  const sample = choose(samples, options.prefersTabs ? "\t" : ",", cursor);
  if (!sample) return undefined;
  const { header, body } = sample;
  sample.isPadded =
    !options.delimiter &&
    header.filled > 1 &&
    [header, ...body].every((row) => row.isSpaced) &&
    text.slice(header.start, header.end).includes(`${sample.delimiter} `);
  review(sample, text, options, cursor);
  return sample;
}

/** Higher is better, and earlier entries count first. */
function merits({ titles, header, body }: Sample): number[] {
  const share = agreement(header, body);
  const looseRows = [header, ...body].filter(({ quoting }) => quoting !== "strict").length;
  return [Number(share > 0.5), -titles.length, share, -looseRows];
}

function compare(a: Sample, b: Sample): number {
  const ofA = merits(a);
  return (
    merits(b)
      .map((merit, index) => merit - (ofA[index] ?? 0))
      .find(Boolean) ?? 0
  );
}

function choose(samples: Sample[], usual: string, cursor: Cursor): Sample | undefined {
  const width = ({ header }: Sample) => header.cells.length;
  const ranked = samples
    .filter((sample) => width(sample) > 1)
    .toSorted((a, b) => compare(a, b) || width(b) - width(a));
  const [best] = ranked;
  if (!best) return samples.find(({ delimiter }) => delimiter === usual) ?? samples[0];

  const tied = ranked.filter((sample) => compare(sample, best) === 0);
  const [, rival] = tied;
  // Tabs are next to never part of a name.
  const tabbed = tied.find(({ delimiter }) => delimiter === "\t");
  if (tabbed || !rival) return tabbed ?? best;
  const doubt = `both "${best.delimiter}" and "${rival.delimiter}" could be the delimiter`;
  if (width(rival) === width(best)) {
    throw cursor.badData(doubt, "Set source.options.delimiter.", best.header.line);
  }
  cursor.warn(
    "an unclear delimiter",
    `${doubt}, and "${best.delimiter}" is used. If that is wrong, set source.options.delimiter.`,
  );
  return best;
}

/** Refuses a header that cannot be split, and tells the user of each guess that may be wrong. */
function review(sample: Sample, text: string, options: FileOptions, cursor: Cursor): void {
  const { titles, header, body } = sample;
  if (header.quoting === "broken" || header.quoting === "unclosed") {
    const hint = `Mend its quotes, or ${SET_HEADER_ROW} or source.options.delimiter.`;
    throw cursor.badData("the header has an unmatched quote", hint, header.line);
  }
  if (!cursor.isFirstRead) return;
  if (sample.isPadded && body.length > 0) {
    cursor.warn(
      "a space after each delimiter",
      "a space follows each delimiter, so spaces around unquoted values are dropped. " +
        "To keep them, set source.options.delimiter.",
    );
  }
  const [title] = titles;
  if (title) {
    const excerpt = JSON.stringify(text.slice(title.start, Math.min(title.end, title.start + 60)));
    const skipped =
      titles.length === 1
        ? `the title ${excerpt}`
        : `${titles.length} title rows, from ${excerpt} on,`;
    cursor.warn(
      "title rows",
      `skipped ${skipped} above the header on line ${header.line}. If that is wrong, ${SET_HEADER_ROW}.`,
    );
  }
  // An unnamed first column is an index, as pandas writes it.
  const named = header.filled + Number(!header.cells[0]);
  const rival = body.slice(0, 10).find((row) => row.filled > named && looksLikeNames(row));
  if (body.length > 0 && agreement(header, body) < 0.5) {
    cursor.warn(
      "a header that does not fit",
      `most rows do not have the fields of line ${header.line}, which is taken as the header. ` +
        `If it is not, ${SET_HEADER_ROW}; if fields are split wrongly, set source.options.delimiter.`,
    );
  } else if (options.header_row === undefined && rival) {
    cursor.warn(
      "a header that may be a title",
      `line ${header.line} is taken as the header, but line ${rival.line} names more columns. If that is the header, ${SET_HEADER_ROW} to ${rival.line}.`,
    );
  } else if (options.header_row === undefined && !looksLikeNames(header)) {
    cursor.warn(
      "a header that looks like data",
      `line ${header.line} is taken as the header, but holds numbers or dates. ` +
        `If the file has no header, ${SET_HEADER_ROW} to 0; if this is it, to ${header.line}.`,
    );
  }
}
