import { join } from "node:path";
import { normalizeEncoding } from "@exodus/bytes/encoding.js";
import { RowprintError } from "../../model/errors.ts";
import type { Read, ReadRequest, Source, SourceContext, Stream } from "../source.ts";
import { formatFromName, refuseSpreadsheet } from "./formats.ts";
import { defaultName, list, normalisePath, select, type Selection } from "./listing.ts";
import type { FileOptions } from "./options.ts";
import { FileRead } from "./read.ts";

function fullName({ kind, root, pattern }: Selection): string {
  return normalisePath(kind === "folder" ? root : join(root, pattern));
}

export class FileSource implements Source {
  readonly #folder: string;
  readonly #path: string;
  readonly #options: FileOptions;
  readonly #context: SourceContext;

  constructor(folder: string, path: string, options: FileOptions, context: SourceContext) {
    const scheme = /^([a-z][\w+.-]+):\/\//i.exec(path)?.[1];
    if (scheme) {
      throw new RowprintError("manifest", `The file source cannot read ${scheme}:// URLs yet`, {
        hint: "Copy the files to this machine, and give their path.",
      });
    }
    if (
      options.encoding &&
      (normalizeEncoding(options.encoding) ?? "replacement") === "replacement"
    ) {
      throw new RowprintError(
        "manifest",
        `source.options.encoding: "${options.encoding}" is unknown`,
        {
          hint: "Use a name from the WHATWG Encoding standard, such as windows-1252, utf-16le or shift_jis.",
        },
      );
    }
    refuseSpreadsheet(path);
    this.#folder = folder;
    this.#path = normalisePath(path);
    this.#options = options;
    this.#context = context;
  }

  async discover(): Promise<Stream[]> {
    const selection = await select(this.#folder, this.#path);
    const format = this.#options.format ?? formatFromName(selection.pattern) ?? "data";
    return [
      {
        kind: "records",
        defaultName: defaultName(selection),
        address: this.#path,
        dataset: { namespace: "file", name: fullName(selection) },
        description: `${format} ${selection.kind === "file" ? "file" : "files"}`,
        primaryKey: [],
      },
    ];
  }

  async plan(_stream: Stream, request: ReadRequest): Promise<Read> {
    const selection = await select(this.#folder, this.#path);
    const { files, other } = await list(selection);
    const where = fullName(selection);
    if (other.length > 0) {
      const names =
        other.slice(0, 5).join(", ") + (other.length > 5 ? ` and ${other.length - 5} more` : "");
      this.#context.warn(
        `${where}: skipped ${names}. To load such files, select them with a glob.`,
      );
    }
    if (files.length === 0) {
      const problem =
        selection.kind === "folder" ? `${where} holds no data file` : `No file matches ${where}`;
      if (request.replaces) {
        throw new RowprintError("source", problem, {
          hint: "Check the source's path. The target is left as it was.",
        });
      }
      this.#context.warn(`${problem}.`);
    }
    return new FileRead(selection.root, files, this.#options, request, this.#context);
  }
}
