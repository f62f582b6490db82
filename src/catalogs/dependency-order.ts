/** Each item after those that it needs. Items in a cycle come last, as they were given. */
export function inDependencyOrder<Item>(items: Item[], needsOf: (item: Item) => Item[]): Item[] {
  const waits = new Map<Item, number>();
  const neededBy = new Map<Item, Item[]>(items.map((item) => [item, []]));
  for (const item of items) {
    const needs = [...new Set(needsOf(item))].filter((each) => each !== item && neededBy.has(each));
    waits.set(item, needs.length);
    for (const need of needs) neededBy.get(need)?.push(item);
  }
  // A set is iterated as it grows.
  const ordered = new Set(items.filter((item) => waits.get(item) === 0));
  for (const item of ordered) {
    for (const next of neededBy.get(item) ?? []) {
      waits.set(next, (waits.get(next) ?? 0) - 1);
      if (waits.get(next) === 0) ordered.add(next);
    }
  }
  return [...new Set([...ordered, ...items])];
}
