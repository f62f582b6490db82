import { shownPath } from "../manifest/text-file.ts";
import { RowprintError } from "../model/errors.ts";
import { Input } from "../sources/file/input.ts";

/** A whole file as text. `split` says what to do about one that is longer than `mebibytes`. */
export async function readText(
  path: string,
  { mebibytes, split }: { mebibytes: number; split: string },
  signal: AbortSignal,
): Promise<string> {
  using input = await Input.open(path, signal);
  const limit = mebibytes * 2 ** 20;
  let text = "";
  try {
    for await (const piece of input.text()) {
      text += piece;
      if (Math.max(text.length, Number(input.stats.size)) > limit)
        throw new RowprintError("limit", `${shownPath(path)} is longer than ${mebibytes} MiB`, {
          hint: `Nothing was imported. ${split}`,
        });
    }
  } catch (cause) {
    // The reader's own hints name options of a manifest.
    if (!(cause instanceof RowprintError && cause.code === "bad_data")) throw cause;
    const hint = "Nothing was imported. Save the whole file as UTF-8.";
    throw new RowprintError("bad_data", cause.message, { hint, cause });
  }
  return text;
}
