import type { Batch } from "../batch.ts";
import type { DebeziumReader } from "../debezium.ts";
import type { Batcher } from "./batcher.ts";
import { findDialect } from "./csv-dialect.ts";
import { CsvFramer } from "./csv-framer.ts";
import { startsWith } from "./fingerprint.ts";
import { formatFromName } from "./formats.ts";
import { Cursor, type Framer } from "./framing.ts";
import { changedWhileRead, type Input } from "./input.ts";
import { jsonFramer } from "./json-framer.ts";
import type { FileOptions } from "./options.ts";
import type { Mark } from "./position.ts";
import type { Warn } from "./warnings.ts";

/** How much text a file's layout is judged by. */
const SAMPLE_LENGTH = 2 ** 18;
/** A file that was last written longer ago than this is taken to be finished. */
const WRITER_PATIENCE_MS = 3_600_000;

interface TextFile {
  name: string;
  input: Input;
  /** Its text from the start; a sheet's is CSV. */
  text: () => AsyncIterable<string>;
  isSheet: boolean;
  changes: DebeziumReader | undefined;
  earlier: Mark | undefined;
  options: FileOptions;
  replaces: boolean;
  warn: Warn;
}

/** Spools the records that earlier loads did not take, and gives the file's new mark. */
export async function* readTextFile(file: TextFile, batcher: Batcher): AsyncGenerator<Batch, Mark> {
  const { input, earlier, options } = file;
  const begins = (mark: Mark) => startsWith(file.text(), mark);
  const kept = earlier && (await begins(earlier)) ? earlier : undefined;
  const cursor = new Cursor({
    file: file.name,
    path: input.path,
    isSheet: file.isSheet,
    loaded: kept?.length ?? 0,
    maxRecordBytes: options.max_record_bytes,
    awaitsRest: !file.replaces && Date.now() - input.modifiedAt.getTime() < WRITER_PATIENCE_MS,
    warn: file.warn,
  });

  let framer: Framer | undefined;
  let pending = "";
  function frame(text: string, isLast: boolean): void {
    framer ??= chooseFramer(text, isLast, file, cursor, batcher);
    const done = framer?.frame(text, isLast) ?? 0;
    cursor.advance(text.slice(0, done));
    if (!isLast && (framer || text.length > SAMPLE_LENGTH * 4)) cursor.checkSize(text.slice(done));
    pending = pending.slice(done);
  }

  let wanted = SAMPLE_LENGTH;
  for await (const piece of file.text()) {
    // Unlike `+`, this gives one flat string, which is quicker to scan.
    pending = [pending, piece].join("");
    if (pending.length < wanted) continue;
    // A last CR may be half of a CRLF.
    frame(pending.endsWith("\r") ? pending.slice(0, -1) : pending, false);
    // Doubling keeps a long record from being scanned once for each piece.
    wanted = Math.min(pending.length * 2, Math.max(options.max_record_bytes, pending.length) + 2);
    yield* batcher.drain();
  }
  const change = input.changeSinceOpened();
  cursor.isGrowing = change === "grown";
  frame(pending, true);

  const mark = { ...cursor.extent(), stamp: cursor.hasHeldBack ? "" : input.stamp };
  if (change !== "none" && !((await begins(mark)) && (!kept || (await begins(kept))))) {
    throw changedWhileRead(input.path);
  }
  yield* batcher.drain();
  return mark;
}

/** Undefined while the text holds no whole row. */
function chooseFramer(
  text: string,
  isWhole: boolean,
  { options, changes }: TextFile,
  cursor: Cursor,
  batcher: Batcher,
): Framer | undefined {
  if (!cursor.isSheet && text.slice(0, 2).includes("\0")) {
    const hint = "If it is UTF-16, set source.options.encoding to utf-16le or utf-16be.";
    throw cursor.badData("the file starts with a zero byte, so it is not plain text", hint);
  }
  const named = cursor.isSheet ? "csv" : (options.format ?? formatFromName(cursor.file));
  const format = named ?? (/^\s*(\{\s*["}]|\[\s*[{\]])/.test(text) ? "json" : "csv");
  let framer: Framer | undefined;
  if (format === "json" || format === "jsonl" || format === "debezium") {
    const add = (json: string) =>
      changes ? changes.add(batcher.json(), cursor, json) : batcher.json().add(cursor, json);
    if (text.trim()) framer = jsonFramer(text, format !== "json", cursor, add);
  } else {
    const sample = findDialect(
      text,
      isWhole,
      { ...options, ...(cursor.isSheet && { delimiter: "," }), prefersTabs: format === "tsv" },
      cursor,
    );
    framer = sample && new CsvFramer(text, sample, options.header_row !== 0, cursor, batcher);
  }
  if (!framer && isWhole)
    cursor.warn("nothing in them", cursor.isSheet ? "the sheet is empty." : "the file is empty.");
  return framer;
}
