import { RowprintError } from "../../model/errors.ts";
import { RECORDS_A_BATCH } from "../../shape/recipe.ts";
import type { Batch, JsonBatch } from "../../sources/batch.ts";
import { JsonSpool } from "../../sources/json-spool.ts";
import type { Read, Source, Stream } from "../../sources/source.ts";
import type { Entry } from "../../store/quarantine.ts";
import type { SpoolFolder } from "../../sources/spool-folder.ts";

/** An entry without its bulk, and the `#record` under which it is staged. */
export interface ReadEntry extends Pick<
  Entry,
  "entry_id" | "load_id" | "kind" | "key" | "is_latest"
> {
  record: number;
}

type Pages = () => AsyncIterable<Entry[]>;

/** Reads quarantined records back, in the form and from the place that they first had. */
export class EntrySource implements Source {
  readonly #stream: Stream;
  readonly #pages: Pages;
  /** The entries of the latest read. */
  read: ReadEntry[] = [];

  /** Every entry must have an `encoding`. */
  constructor(stream: Stream, pages: Pages) {
    this.#stream = stream;
    this.#pages = pages;
  }

  async discover(): Promise<Stream[]> {
    return [this.#stream];
  }

  async plan(): Promise<Read> {
    return {
      chunks: ["quarantine"],
      fetch: (_chunk, folder) => this.#fetch(folder),
      async [Symbol.asyncDispose]() {},
    };
  }

  async *#fetch(folder: SpoolFolder): AsyncGenerator<Batch> {
    this.read = [];
    let open: OpenSpool | undefined;
    let batches = 0;
    for await (const page of this.#pages()) {
      for (const { file, line, record_number, record, encoding, ...entry } of page) {
        if (open && (open.encoding !== encoding || open.spool.isFull)) {
          yield await finish(open);
          open = undefined;
        }
        open ??= { spool: new JsonSpool(folder), encoding, last: batches++ * RECORDS_A_BATCH };
        open.spool.add({ file: file ?? "", line: line ?? 0, record: record_number ?? 0 }, record);
        const { entry_id, load_id, kind, key, is_latest } = entry;
        this.read.push({ entry_id, load_id, kind, key, is_latest, record: ++open.last });
        if (open.spool.needsFlush) await open.spool.flush();
      }
    }
    if (open) yield await finish(open);
  }
}

interface OpenSpool {
  spool: JsonSpool;
  encoding: string | null;
  /** The `#record` of the last entry in it. */
  last: number;
}

async function finish({ spool, encoding }: OpenSpool): Promise<JsonBatch> {
  const batch = await spool.finish();
  const [malformed] = batch.malformed;
  // The records after it would be taken for the wrong entries.
  if (malformed) {
    throw new RowprintError(
      "bad_data",
      `A quarantined record cannot be read: ${malformed.reason}`,
      {
        hint: "Nothing was replayed. Save the rows with `quarantine export`, and load them as a file.",
      },
    );
  }
  return { ...batch, encoding: JSON.parse(encoding ?? "") as JsonBatch["encoding"] };
}
