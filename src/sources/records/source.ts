import { inspect } from "node:util";
import { messageOf, RowprintError } from "../../model/errors.ts";
import type { Batch } from "../batch.ts";
import { JsonSpool } from "../json-spool.ts";
import type { Read, Source, SourceContext, Stream } from "../source.ts";
import type { Place } from "../spool.ts";
import { encodeRecord, Unencodable } from "./encode.ts";
import type { SpoolFolder } from "../spool-folder.ts";

export type Records = Iterable<unknown> | AsyncIterable<unknown>;

/** Outlives a source, because a spent generator would look empty to the next run too. */
const spent = new WeakSet<Records>();

export class RecordsSource implements Source {
  readonly #records: Records;
  readonly #id: string | undefined;
  readonly #signal: AbortSignal;
  #wasRead = false;

  constructor(records: Records, id: string | undefined, { signal }: SourceContext) {
    this.#records = records;
    this.#id = id;
    this.#signal = signal;
  }

  async discover(): Promise<Stream[]> {
    return [
      {
        kind: "records",
        address: "records",
        dataset: { namespace: "inmemory://", name: this.#id ?? "records" },
        description: "records",
        primaryKey: [],
      },
    ];
  }

  async plan(): Promise<Read> {
    return {
      chunks: ["records"],
      ...(Array.isArray(this.#records) && { estimatedRows: this.#records.length }),
      fetch: (_chunk, folder) => this.#fetch(folder),
      async [Symbol.asyncDispose]() {},
    };
  }

  async *#fetch(folder: SpoolFolder): AsyncGenerator<Batch> {
    this.#claim();
    let spool: JsonSpool | undefined;
    let count = 0;
    for await (const record of pull(this.#records, this.#signal)) {
      count += 1;
      spool ??= new JsonSpool(folder);
      add(spool, { file: "", line: count, record: count }, record.value);
      if (spool.isFull) {
        yield await spool.finish();
        spool = undefined;
      } else if (spool.needsFlush) {
        await spool.flush();
      }
    }
    if (spool) yield await spool.finish();
  }

  #claim(): void {
    if (this.#wasRead || spent.has(this.#records)) {
      throw new RowprintError("source", "The records have been read, and can be read only once", {
        hint: "Run the pipeline again with a new iterable, or with an array.",
      });
    }
    this.#wasRead = true;
    if (!Array.isArray(this.#records) && !(this.#records instanceof Set)) spent.add(this.#records);
  }
}

function add(spool: JsonSpool, place: Place, record: unknown): void {
  try {
    spool.add(place, encodeRecord(record));
  } catch (error) {
    if (!(error instanceof Unencodable)) throw error;
    const whole = { depth: 20, maxArrayLength: null, maxStringLength: null, breakLength: Infinity };
    spool.reject(place, inspect(record, whole), error.message);
  }
}

/** Like `for await`, but an abort ends the wait for a producer that has gone quiet. */
async function* pull(records: Records, signal: AbortSignal): AsyncGenerator<{ value: unknown }> {
  const iterator = (async function* () {
    yield* records;
  })();
  let interrupt: ((reason: unknown) => void) | undefined;
  const onAbort = () => interrupt?.(signal.reason);
  signal.addEventListener("abort", onAbort);
  try {
    for (let count = 0; ; count++) {
      signal.throwIfAborted();
      const step = await new Promise<IteratorResult<unknown>>((resolve, reject) => {
        interrupt = reject;
        iterator.next().then(resolve, (cause: unknown) => {
          const message = `The program's records failed after ${count}: ${messageOf(cause)}`;
          reject(new RowprintError("source", message, { cause }));
        });
      });
      if (step.done) return;
      yield step;
    }
  } finally {
    signal.removeEventListener("abort", onAbort);
    // Not awaited: it queues behind a `next` that may never settle. The load has failed already.
    iterator.return().catch(() => {});
  }
}
