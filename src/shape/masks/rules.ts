import type { ColumnSpec } from "../../manifest/pipeline.ts";
import { lettersOf } from "../names.ts";
import { parsePath, type Path } from "../paths.ts";

export interface Mask {
  /** The column or path, as the manifest writes it. */
  name: string;
  kind: NonNullable<ColumnSpec["mask"]>;
}

/** A mask, seen from some value in a record. With no `steps` left, it covers that value. */
export interface Pending extends Mask {
  steps: string[];
}

/** Case and spacing do not count: a retyped header must not slip past its mask. */
const stepsOf = (written: string): string[] => parsePath(written).map(lettersOf);

/** Redaction first, since it wins where two masks cover one value. */
export function masksOf(columns: ColumnSpec[]): Pending[] {
  return columns
    .flatMap(({ name, mask }) => (mask ? [{ name, kind: mask, steps: stepsOf(name) }] : []))
    .toSorted((a, b) => b.kind.localeCompare(a.kind));
}

/** The masks that cover the member with this key, or something in it. */
export function below(masks: Pending[], key: string): Pending[] {
  const spellings = [[lettersOf(key)], stepsOf(key)];
  return masks.flatMap((mask) => {
    if (mask.steps.length === 0) return [mask];
    const taken = spellings.find((steps) => steps.every((step, at) => step === mask.steps[at]));
    return taken ? [{ ...mask, steps: mask.steps.slice(taken.length) }] : [];
  });
}

export function masksAt(masks: Pending[], path: Path): Pending[] {
  return path.reduce(below, masks);
}

export function covering(masks: Pending[]): Pending | undefined {
  return masks.find(({ steps }) => steps.length === 0);
}
