import { capture } from "../../scripts/lib/commands.mjs";
import { readersPython } from "../../scripts/lib/readers.mjs";

/** Runs Python source that may import pyarrow and DuckDB 1.x, and resolves to its stdout. */
export async function python(script, args = []) {
  return capture(await readersPython(), ["-c", script, ...args], {
    env: {
      ...process.env,
      AWS_EC2_METADATA_DISABLED: "true",
      PYTHONUTF8: "1",
      PYTHONDONTWRITEBYTECODE: "",
    },
  });
}
