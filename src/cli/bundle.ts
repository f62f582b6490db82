import type * as Fs from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import type * as V8 from "node:v8";
import type * as Vm from "node:vm";

// Required, since importing a built-in module evaluates all of its lazy members.
const require = createRequire(import.meta.url);
const { existsSync, readFileSync, writeFileSync } = require("node:fs") as typeof Fs;
const { Script } = require("node:vm") as typeof Vm;
const setV8Flags = (flags: string) => (require("node:v8") as typeof V8).setFlagsFromString(flags);

const FOLDER = join(import.meta.dirname, "../bundle");

/** V8 checks its own version and flags, but not the platform. */
const bytecodeOf = (path: string) =>
  `${path}.${process.version}-${process.platform}-${process.arch}.bin`;

function compile(path: string, cachedData?: Buffer): Vm.Script {
  const parameters = "module, exports, require, __filename, __dirname, importParser";
  const source = `(function (${parameters}) {${readFileSync(path, "utf8")}\n})`;
  return new Script(source, { filename: path, cachedData });
}

/** V8 would spend seconds on optimising the parser's WebAssembly, and finish that before it exits. */
function importParser(): Promise<unknown> {
  setV8Flags("--no-wasm-tier-up --no-wasm-dynamic-tiering");
  return import("@polyglot-sql/sdk");
}

const modules = new Map<string, { exports: unknown }>();

/** Runs a CommonJS file of the bundle, from its bytecode if that was built for this Node. */
export function loadBundled(name: string): unknown {
  const path = join(FOLDER, name);
  const loaded = modules.get(path);
  if (loaded) return loaded.exports;
  const bytecode = existsSync(bytecodeOf(path)) ? readFileSync(bytecodeOf(path)) : undefined;
  const run = compile(path, bytecode).runInThisContext() as (...parameters: unknown[]) => void;
  const module = { exports: {} };
  // Before it runs, since the files may form a cycle.
  modules.set(path, module);
  try {
    run(module, module.exports, requireFromBundle, path, FOLDER, importParser);
  } catch (error) {
    modules.delete(path);
    throw error;
  }
  return module.exports;
}

function requireFromBundle(name: string): unknown {
  return name.startsWith("./") ? loadBundled(name) : require(name);
}

/**
 * Compiles every function of a file, and saves the bytecode beside it.
 * @public The build imports it from dist/.
 */
export function precompile(name: string): void {
  const path = join(FOLDER, name);
  setV8Flags("--no-lazy");
  const script = compile(path);
  // The bytecode is accepted only under the flags that are set as it is saved.
  setV8Flags("--lazy");
  writeFileSync(bytecodeOf(path), script.createCachedData());
}
