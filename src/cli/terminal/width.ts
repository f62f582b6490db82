import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
let library: typeof import("string-width") | undefined;

/** The terminal cells that escaped text takes. */
export function widthOf(text: string): number {
  if (/^[ -~←→]*$/.test(text)) return text.length;
  // Its Unicode tables are slow to load, and most runs print only ASCII.
  library ??= require("string-width") as typeof import("string-width");
  return library.default(text);
}
