import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { z } from "zod";
import { messageOf } from "../../model/errors.ts";
import type { ImportContext } from "../stated-jobs.ts";
import { readDltFile, TOML_FORMAT } from "./files.ts";
import type { DltPipeline } from "./pipeline.ts";

type Environment = Record<string, string | undefined>;
type Provider = (path: string[]) => unknown;

/** The value of a destination's setting, such as `credentials` and then `host`. */
export type Lookup = (...key: string[]) => string | undefined;

const member = (value: unknown, key: string): unknown =>
  typeof value === "object" && value !== null ? new Map(Object.entries(value)).get(key) : undefined;

/** Finds what dlt would: in the variables, then `secrets.toml`, then `config.toml`. */
export class DltSettings {
  readonly #env: Environment;
  readonly #context: ImportContext;
  readonly #files = new Map<string, Promise<unknown>>();

  constructor(env: Environment, context: ImportContext) {
    this.#env = env;
    this.#context = context;
  }

  async #read(path: string): Promise<unknown> {
    const { signal, warn } = this.#context;
    try {
      return existsSync(path) ? await readDltFile(path, TOML_FORMAT, z.unknown(), signal) : {};
    } catch (error) {
      signal.throwIfAborted();
      warn(`${messageOf(error)}, so no credentials are taken from it.`);
      return {};
    }
  }

  async #providers({ settingsFolder }: DltPipeline): Promise<Provider[]> {
    const folders = [
      ...(settingsFolder ? [settingsFolder] : []),
      join(this.#env.DLT_PROJECT_DIR ?? ".", ".dlt"),
      join(homedir(), ".dlt"),
    ];
    const providers: Provider[] = [(path) => this.#env[path.join("__").toUpperCase()]];
    for (const file of ["secrets.toml", "config.toml"]) {
      for (const path of folders.map((folder) => resolve(folder, file))) {
        if (!this.#files.has(path)) this.#files.set(path, this.#read(path));
        const document = await this.#files.get(path);
        providers.push((steps) => steps.reduce(member, document));
      }
    }
    return providers;
  }

  async of(pipeline: DltPipeline): Promise<Lookup> {
    const providers = await this.#providers(pipeline);
    const { name, type = "" } = pipeline.destination ?? {};
    const sections = [["destination", name ?? type], ["destination"], []];
    return (...key) =>
      [[pipeline.name], []]
        .flatMap((own) =>
          providers.flatMap((provider) => sections.map((it) => provider([...own, ...it, ...key]))),
        )
        .flatMap((value) =>
          typeof value === "string" || typeof value === "number" || typeof value === "boolean"
            ? String(value)
            : [],
        )
        .find(Boolean);
  }
}
