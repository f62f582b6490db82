import pLimit from "p-limit";

/** Maps a few items at a time. After a failure it starts no more, and waits for those under way. */
export async function inParallel<T, R>(
  items: readonly T[],
  width: number,
  work: (item: T) => Promise<R>,
): Promise<R[]> {
  const results: R[] = [];
  const failures: unknown[] = [];
  await pLimit(width).map(items, async (item, index) => {
    try {
      if (failures.length === 0) results[index] = await work(item);
    } catch (error) {
      failures.push(error);
    }
  });
  if (failures.length > 0) throw failures[0];
  return results;
}
