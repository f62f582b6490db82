import { inChunks } from "../../model/lists.ts";

/** Both databases limit the parameters of a statement. */
const MOST_ITEMS = 2000;

export async function chunked<Item, Row>(
  items: Iterable<Item>,
  statement: (chunk: Item[]) => { execute(): Promise<Row[]> },
): Promise<Row[]> {
  const parts: Row[][] = [];
  for (const chunk of inChunks([...items], MOST_ITEMS))
    parts.push(await statement(chunk).execute());
  return parts.flat();
}
