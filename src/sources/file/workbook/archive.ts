import { posix } from "node:path";
import { TextDecoder } from "@exodus/bytes/encoding.js";
import { SaxesParser } from "saxes";
import { type Entry, fromFdPromise, type ZipFile } from "yauzl";
import { messageOf, RowprintError } from "../../../model/errors.ts";
import type { Input } from "../input.ts";

/** Parts other than the sheet are held in memory. */
const LARGEST_HELD_PART = 512 * 2 ** 20;
const MOST_PARTS = 20_000;

export type Attributes = Record<string, string | undefined>;

/** Elements come by their local name, since some writers give them a prefix. */
export interface XmlHandler {
  open?(name: string, attributes: Attributes): void;
  text?(text: string): void;
  close?(name: string): void;
}

export interface Relationship {
  id: string;
  /** The last word of its type, such as `worksheet`. */
  kind: string;
  part: string;
}

const localName = (name: string) => name.slice(name.indexOf(":") + 1);

function damaged(path: string, cause: unknown): unknown {
  if (cause instanceof RowprintError) return cause;
  return new RowprintError(
    "bad_data",
    `${path} is cut off, or is not an xlsx workbook: ${messageOf(cause)}`,
    { hint: "Fetch it again, or open it and save it as an Excel Workbook (.xlsx).", cause },
  );
}

/** A workbook's zip file, of XML parts. */
export class Archive {
  readonly #input: Input;
  readonly #zip: ZipFile;
  readonly #entries: Map<string, Entry>;

  private constructor(input: Input, zip: ZipFile, entries: Map<string, Entry>) {
    this.#input = input;
    this.#zip = zip;
    this.#entries = entries;
  }

  /** It reads through the input's descriptor, and so needs no closing. */
  static async open(input: Input): Promise<Archive> {
    try {
      const zip = await fromFdPromise(input.descriptor, { autoClose: false });
      if (zip.entryCount > MOST_PARTS) throw new Error(`it has more than ${MOST_PARTS} parts`);
      const entries = new Map<string, Entry>();
      for await (const entry of zip.eachEntry()) entries.set(entry.fileName.toLowerCase(), entry);
      return new Archive(input, zip, entries);
    } catch (error) {
      throw damaged(input.path, error);
    }
  }

  #entry(part: string): Entry {
    const entry = this.#entries.get(part.toLowerCase());
    if (entry) return entry;
    throw damaged(this.#input.path, `it has no part ${part}`);
  }

  /** Parses a part, and pauses after each piece with that piece's length. */
  async *stream(part: string, handler: XmlHandler): AsyncGenerator<number> {
    const parser = new SaxesParser({ position: false, xmlns: false });
    parser.on("opentag", ({ name, attributes }) => handler.open?.(localName(name), attributes));
    parser.on("closetag", ({ name }) => handler.close?.(localName(name)));
    parser.on("text", (text) => handler.text?.(text));
    parser.on("cdata", (text) => handler.text?.(text));
    const decoder = new TextDecoder("utf-8", { fatal: true });
    try {
      const pieces: AsyncIterable<Buffer> = await this.#zip.openReadStreamPromise(
        this.#entry(part),
      );
      for await (const piece of pieces) {
        this.#input.signal.throwIfAborted();
        parser.write(decoder.decode(piece, { stream: true }));
        yield piece.length;
      }
      parser.close();
    } catch (error) {
      this.#input.signal.throwIfAborted();
      throw damaged(this.#input.path, error);
    }
  }

  /** Parses a part whose content is kept. */
  async read(part: string, handler: XmlHandler): Promise<void> {
    if (this.#entry(part).uncompressedSize > LARGEST_HELD_PART) {
      throw new RowprintError(
        "limit",
        `${this.#input.path} holds more than ${LARGEST_HELD_PART / 2 ** 20} MiB in its part ${part}`,
        { hint: "Save the sheet as CSV, and load that." },
      );
    }
    for await (const _ of this.stream(part, handler));
  }

  /** What a part refers to; the empty name stands for the file itself. */
  async relationships(part: string): Promise<Relationship[]> {
    const folder = posix.dirname(part);
    const found: Relationship[] = [];
    await this.read(posix.join(folder, "_rels", `${posix.basename(part)}.rels`), {
      open(name, { Id: id = "", Type: type = "", Target: target = "" }) {
        if (name !== "Relationship") return;
        found.push({
          id,
          kind: posix.basename(type),
          part: posix.resolve("/", folder, target).slice(1),
        });
      },
    });
    return found;
  }
}
