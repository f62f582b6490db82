import { compareText } from "../../../model/lists.ts";

export interface Gtid {
  /** A server's UUID, or `UUID:TAG`. */
  origin: string;
  number: bigint;
}

type Range = [first: bigint, last: bigint];

/** A set of global transaction ids, read and printed as MySQL spells one. */
export class GtidSet {
  /** Sorted, and no two touch. */
  readonly #ranges = new Map<string, Range[]>();

  /** The union of these sets. */
  constructor(...sets: string[]) {
    for (const part of sets.join(",").split(",")) {
      const [uuid = "", ...items] = part.trim().toLowerCase().split(":");
      let origin = uuid;
      for (const item of items) {
        const [first = "", last = first] = item.split("-");
        if (/^\d/.test(item)) this.#include(origin, [BigInt(first), BigInt(last)]);
        else origin = `${uuid}:${item}`;
      }
    }
  }

  has({ origin, number }: Gtid): boolean {
    return this.#holds(origin, [number, number]);
  }

  covers(other: GtidSet): boolean {
    return [...other.#ranges].every(([origin, ranges]) =>
      ranges.every((range) => this.#holds(origin, range)),
    );
  }

  add({ origin, number }: Gtid): void {
    const latest = this.#ranges.get(origin)?.at(-1);
    if (latest?.[1] === number - 1n) latest[1] = number;
    else this.#include(origin, [number, number]);
  }

  toString(): string {
    const print = ([first, last]: Range) => (first === last ? `${first}` : `${first}-${last}`);
    return [...this.#ranges]
      .toSorted(([a], [b]) => compareText(a, b))
      .map(([origin, ranges]) => [origin, ...ranges.map(print)].join(":"))
      .join(",");
  }

  #holds(origin: string, [from, to]: Range): boolean {
    return this.#ranges.get(origin)?.some(([first, last]) => first <= from && to <= last) ?? false;
  }

  #include(origin: string, range: Range): void {
    const all = [...(this.#ranges.get(origin) ?? []), range];
    const merged: Range[] = [];
    for (const [first, last] of all.toSorted(([a], [b]) => Number(a - b))) {
      const previous = merged.at(-1);
      if (!previous || first > previous[1] + 1n) merged.push([first, last]);
      else if (last > previous[1]) previous[1] = last;
    }
    this.#ranges.set(origin, merged);
  }
}
