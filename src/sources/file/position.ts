import { z } from "zod";
import { RowprintError } from "../../model/errors.ts";
import type { Json } from "../../model/json.ts";

const FileMark = z.tuple([z.string(), z.int().nonnegative(), z.string()]);
const Position = z.object({ files: z.array(z.tuple([z.string(), FileMark])) });

export function describePosition(position: Json): string {
  const parsed = Position.safeParse(position);
  if (!parsed.success) throw new RowprintError("state", "The saved position cannot be read");
  const { length } = parsed.data.files;
  return `${length} ${length === 1 ? "file" : "files"}`;
}
