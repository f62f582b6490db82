import { statSync } from "node:fs";
import { z } from "zod";
import type { Json } from "../../model/json.ts";
import type { Batch } from "../batch.ts";
import { DebeziumReader } from "../debezium.ts";
import type { Read, ReadRequest, SourceContext } from "../source.ts";
import { Batcher } from "./batcher.ts";
import { stampOf } from "./fingerprint.ts";
import { formatFromName, isWorkbook, refuseForeign } from "./formats.ts";
import type { ListedFile, Listing } from "./files.ts";
import { changedWhileRead, type Input } from "./input.ts";
import type { FileOptions } from "./options.ts";
import { markParquet, PARQUET_SIGNATURE, parquetBatch } from "./parquet-file.ts";
import { type Mark, readPosition, writePosition } from "./position.ts";
import { readTextFile } from "./text-file.ts";
import { limitWarnings, type Warn } from "./warnings.ts";
import type { SpoolFolder } from "../spool-folder.ts";

const CHUNK_BYTES = 24 * 2 ** 20;
const CHUNK_FILES = 2000;

/** The names of consecutive files. */
const Chunk = z.array(z.string());

function intoChunks(files: ListedFile[]): string[][] {
  const chunks: string[][] = [];
  let chunk: string[] = [];
  let bytes = 0;
  for (const file of files) {
    if (chunk.length === 0) chunks.push(chunk);
    chunk.push(file.name);
    bytes += file.bytes;
    if (bytes >= CHUNK_BYTES || chunk.length >= CHUNK_FILES) [chunk, bytes] = [[], 0];
  }
  return chunks;
}

/** The files that may hold something new. A file's mark is made from what was really read. */
export class FileRead implements Read {
  readonly chunks: string[][];
  readonly #listing: Listing;
  readonly #options: FileOptions;
  readonly #replaces: boolean;
  readonly #warn: Warn;
  readonly #changes: DebeziumReader | undefined;
  readonly #earlier: Map<string, Mark>;
  readonly #marks: Map<string, Mark>;
  /** The stamps, by path, of the files that the batches' reader opens for itself. */
  readonly #readInPlace = new Map<string, string>();

  constructor(
    listing: Listing,
    options: FileOptions,
    request: ReadRequest,
    context: SourceContext,
  ) {
    this.#listing = listing;
    this.#options = options;
    this.#replaces = request.replaces;
    this.#warn = limitWarnings((message) => context.warn(message));
    this.#changes =
      options.format === "debezium" ? new DebeziumReader(request.key ?? []) : undefined;
    this.#earlier = readPosition(request.position);
    this.#marks = new Map(this.#earlier);
    this.chunks = intoChunks(
      listing.files.filter(({ name, stamp }) => this.#earlier.get(name)?.stamp !== stamp),
    );
  }

  async *fetch(chunk: Json, folder: SpoolFolder): AsyncGenerator<Batch> {
    const batcher = new Batcher(folder);
    for await (const opened of this.#listing.open(Chunk.parse(chunk), folder)) {
      const { name, input } = opened;
      const isSheet = isWorkbook(input.path, input.head, this.#options.format);
      if (!isSheet) refuseForeign(input.path, input.head);
      const earlier = this.#earlier.get(name);
      if (this.#isParquet(input)) {
        const mark = await markParquet(input);
        this.#marks.set(name, mark);
        if (mark.digest === earlier?.digest) continue;
        if (input.localPath === input.path) this.#readInPlace.set(input.path, stampOf(input.stats));
        opened.isKept = !input.isGzip;
        yield* batcher.finish();
        yield await parquetBatch(input, name, folder);
      } else {
        const settings = { options: this.#options, replaces: this.#replaces, warn: this.#warn };
        const text = isSheet
          ? await this.#openSheet(input)
          : () => input.text(this.#options.encoding);
        const file = { name, input, text, isSheet, earlier, changes: this.#changes, ...settings };
        this.#marks.set(name, yield* readTextFile(file, batcher));
      }
    }
    yield* batcher.finish();
  }

  position(): Json {
    for (const [path, stamp] of this.#readInPlace) {
      const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
      if (stats && stampOf(stats) !== stamp) throw changedWhileRead(path);
    }
    return writePosition(this.#marks);
  }

  async [Symbol.asyncDispose](): Promise<void> {}

  async #openSheet(input: Input) {
    const { openSheet } = await import("./workbook/sheet-text.ts");
    return openSheet(input, this.#options, this.#warn);
  }

  #isParquet({ path, head }: Input): boolean {
    const format = this.#options.format ?? formatFromName(path);
    return format ? format === "parquet" : head.indexOf(PARQUET_SIGNATURE) === 0;
  }
}
