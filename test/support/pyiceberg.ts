import { readersPython } from "../../scripts/lib/readers.mjs";
import { startPythonSession } from "./python-session.ts";

let session;

/** Runs code that may import PyIceberg and pyarrow, with `args` in scope, and gives its `result`. */
export async function pyiceberg(code, args = {}) {
  session ??= readersPython().then((python) => startPythonSession(python));
  return (await session).run(code, args);
}
