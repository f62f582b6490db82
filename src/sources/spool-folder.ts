import { randomUUID } from "node:crypto";
import { closeSync, openSync, unlinkSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";

/** Where a read puts its spool files. */
export class SpoolFolder implements Disposable {
  readonly #path: string;
  readonly #leavesNoTrace: boolean;
  readonly #descriptors = new Map<string, number>();

  /** With `leavesNoTrace`, files on Linux have no name, and so end with the process however it ends. */
  constructor(path: string, leavesNoTrace = false) {
    this.#path = path;
    this.#leavesNoTrace = leavesNoTrace && process.platform === "linux";
  }

  /** The path of a file to append to. */
  newPath(): string {
    const named = join(this.#path, `${randomUUID()}.spool`);
    if (!this.#leavesNoTrace) return named;
    const descriptor = openSync(named, "wx", 0o600);
    const nameless = `/proc/self/fd/${descriptor}`;
    this.#descriptors.set(nameless, descriptor);
    unlinkSync(named);
    return nameless;
  }

  async remove(path: string): Promise<void> {
    const descriptor = this.#descriptors.get(path);
    this.#descriptors.delete(path);
    if (descriptor === undefined) await rm(path, { force: true });
    else closeSync(descriptor);
  }

  [Symbol.dispose](): void {
    for (const descriptor of this.#descriptors.values()) closeSync(descriptor);
    this.#descriptors.clear();
  }
}
