import { randomBytes } from "node:crypto";
import type { JsonBatch } from "./batch.ts";
import { JsonOutline } from "./json-outline.ts";
import { prepareJsonRecord } from "./json-record.ts";
import { type Place, Spool } from "./spool.ts";
import type { SpoolFolder } from "./spool-folder.ts";

/** Random, so that no string in the data starts with it. */
function newNumberTag(): string {
  return String.fromCharCode(...randomBytes(14).map((byte) => 0x61 + (byte % 26)));
}

/** Makes a `JsonBatch` of any source's JSON texts. */
export class JsonSpool extends Spool {
  readonly #numberTag = newNumberTag();
  readonly #outline = new JsonOutline();

  constructor(folder: SpoolFolder) {
    super(folder, "\t");
  }

  /** Takes a record as it was written, and rejects it unless it is a sound JSON object. */
  override add(place: Place, json: string): void {
    const prepared = prepareJsonRecord(json, this.#numberTag, this.#outline);
    if (typeof prepared === "string") super.add(place, prepared);
    else this.reject(place, json, prepared.reason);
  }

  async finish(): Promise<JsonBatch> {
    return { format: "json", numberTag: this.#numberTag, ...(await this.close()) };
  }
}
