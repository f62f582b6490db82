import { randomUUID } from "node:crypto";
import { type FileHandle, mkdir, open, rename, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { messageOf, RowprintError } from "../../model/errors.ts";
import { envelope, type Origin, type Outlet, type Proposal, type Refusal } from "./proposal.ts";

/** The JSON list that DataHub's `file` sink writes, and its `file` source reads. */
export class ProposalFile implements Outlet {
  readonly name: string;
  readonly #origin: Origin;
  readonly #draft: string;
  #handle: FileHandle | undefined;
  #separator = "";

  constructor(path: string, origin: Origin) {
    this.name = path;
    this.#origin = origin;
    this.#draft = `${path}.${randomUUID()}.draft`;
  }

  async #append(text: string, then?: () => Promise<void>): Promise<void> {
    try {
      if (!this.#handle) {
        await mkdir(dirname(this.name), { recursive: true });
        this.#handle = await open(this.#draft, "ax");
        await this.#handle.appendFile("[");
      }
      await this.#handle.appendFile(text);
      await then?.();
    } catch (cause) {
      const reason = messageOf(cause).replace(/, \w+ '.*/s, "");
      throw new RowprintError("sink", `${this.name} cannot be written: ${reason}`, {
        hint: "Name a file in a folder where you may write.",
        cause,
      });
    }
  }

  async send(proposals: Proposal[]): Promise<Refusal[]> {
    let text = "";
    for (const proposal of proposals) {
      text += `${this.#separator}\n${envelope(proposal, { json: proposal.aspect }, this.#origin)}`;
      this.#separator = ",";
    }
    await this.#append(text);
    return [];
  }

  finish(): Promise<void> {
    return this.#append("\n]\n", () => rename(this.#draft, this.name));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (!this.#handle) return;
    await this.#handle.close();
    await rm(this.#draft, { force: true });
  }
}
