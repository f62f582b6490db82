import { join } from "node:path";
import { venvPython } from "./venv.mjs";

/** A Python with pyarrow and DuckDB 1.x: readers that share no code with rowprint. */
export function readersPython() {
  return venvPython("python-readers", join(import.meta.dirname, "readers.txt"), { compile: false });
}
