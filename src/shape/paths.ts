import { snakeCase } from "./names.ts";

/** The source's keys from the record down to a value. Lists add no step. */
export type Path = string[];

/** The keys of a path as a manifest writes it: `items.sku`, `$.items[*].sku` or `items__sku`. */
export function parsePath(written: string): Path {
  return written
    .replace(/^\$\./, "")
    .replaceAll(/\[\*?\]/g, "")
    .split(/\.|(?<=[^_.])__(?=[^_])/);
}

/** Whether a manifest's name or path means this one, in the source's spelling or the target's. */
export function meansPath(written: string, path: Path): boolean {
  const plain = (keys: Path) =>
    keys
      .flatMap(parsePath)
      .map((key) => snakeCase(key) || key)
      .join("\0");
  return plain([written]) === plain(path);
}

export function formatPath(path: Path): string {
  return path.join(".");
}
