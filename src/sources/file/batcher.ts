import type { Batch, CsvBatch } from "../batch.ts";
import { JsonSpool } from "../json-spool.ts";
import { Spool } from "../spool.ts";
import type { SpoolFolder } from "../spool-folder.ts";

class CsvSpool extends Spool {
  header: string[];
  readonly delimiter: string;
  readonly origin: CsvBatch["origin"];

  constructor(
    folder: SpoolFolder,
    header: string[],
    delimiter: string,
    origin: CsvBatch["origin"],
  ) {
    super(folder, delimiter);
    this.header = header;
    this.delimiter = delimiter;
    this.origin = origin;
  }

  /** Adopts an equal header, so that for the rest of its file one comparison is enough. */
  accepts(header: string[], delimiter: string, origin: CsvBatch["origin"]): boolean {
    if (delimiter !== this.delimiter || origin !== this.origin) return false;
    if (header === this.header) return true;
    if (JSON.stringify(header) !== JSON.stringify(this.header)) return false;
    this.header = header;
    return true;
  }

  async finish(): Promise<CsvBatch> {
    const { header, delimiter, origin } = this;
    return { format: "csv", header, delimiter, origin, ...(await this.close()) };
  }
}

/** Gathers the records of consecutive files into batches, keeping their order. */
export class Batcher {
  readonly #folder: SpoolFolder;
  readonly #ended: (CsvSpool | JsonSpool)[] = [];
  #current: CsvSpool | JsonSpool | undefined;

  constructor(folder: SpoolFolder) {
    this.#folder = folder;
  }

  csv(header: string[], delimiter: string, origin: CsvBatch["origin"]): Spool {
    const current = this.#current;
    if (current instanceof CsvSpool && current.accepts(header, delimiter, origin)) return current;
    return this.#start(new CsvSpool(this.#folder, header, delimiter, origin));
  }

  json(): Spool {
    const current = this.#current;
    return current instanceof JsonSpool ? current : this.#start(new JsonSpool(this.#folder));
  }

  /** Writes out what has gathered, and gives the batches that are complete. */
  async *drain(): AsyncGenerator<Batch> {
    if (this.#current?.isFull) this.#end();
    for (const spool of this.#ended.splice(0)) yield await spool.finish();
    if (this.#current?.needsFlush) await this.#current.flush();
  }

  /** Gives every batch, complete or not. */
  finish(): AsyncGenerator<Batch> {
    this.#end();
    return this.drain();
  }

  #start(spool: CsvSpool | JsonSpool): Spool {
    this.#end();
    this.#current = spool;
    return spool;
  }

  #end(): void {
    if (this.#current) this.#ended.push(this.#current);
    this.#current = undefined;
  }
}
