import { ANY_COLUMN, type Transformation } from "../../model/transformation.ts";
import type { MappingInput } from "../derivation.ts";

/** One way in which a column or an expression gets its value, traced to physical columns. */
export interface Value {
  inputs: MappingInput[];
  transformation: Transformation;
  /** The expression, in terms of the inputs as far as that stays short. */
  text?: string;
  /** Why some of its inputs are not known. */
  gaps: string[];
}

export function constant(text?: string): Value {
  return { inputs: [], transformation: "direct_copy", text, gaps: [] };
}

export function unknown(reason: string, inputs: MappingInput[] = []): Value {
  return { inputs, transformation: "direct_copy", gaps: [reason] };
}

export function isCopy({ transformation }: Value): boolean {
  return transformation === "direct_copy" || transformation === "lookup";
}

export function asLookup(value: Value): Value {
  return value.transformation === "direct_copy" ? { ...value, transformation: "lookup" } : value;
}

export function withRole(value: Value, role: MappingInput["role"]): Value {
  return { ...value, inputs: value.inputs.map((input) => ({ ...input, role })) };
}

export function masked(value: Value): Value {
  return { ...value, inputs: value.inputs.map((input) => ({ ...input, masking: true })) };
}

function inputKey({ namespace, name, column }: MappingInput): string {
  return `${namespace}\0${name}\0${column}`;
}

function exposure({ role, masking }: MappingInput): number {
  return (role ? 0 : 2) + (masking ? 0 : 1);
}

/** Each column once, in the use that shows most of it. */
export function inputsOf(values: Value[]): MappingInput[] {
  const inputs = new Map<string, MappingInput>();
  for (const value of values) {
    for (const input of value.inputs) {
      const key = inputKey(input);
      const known = inputs.get(key);
      if (!known || exposure(input) > exposure(known)) inputs.set(key, input);
    }
  }
  return [...inputs.values()];
}

/** An operation gives its class to the result, unless something inside it weighs more. */
const WEIGHTS: Record<Transformation, number> = {
  direct_copy: 0,
  lookup: 1,
  formatting: 2,
  type_conversion: 2,
  calculation: 3,
  concatenation: 3,
  conditional: 3,
  aggregation: 4,
};

/** The result of an operation on these values. */
export function combine(operation: Transformation, parts: Value[]): Value {
  let transformation = operation;
  for (const part of parts) {
    const counts = part.inputs.length > 0 || part.transformation === "aggregation";
    if (counts && WEIGHTS[part.transformation] > WEIGHTS[transformation]) {
      transformation = part.transformation;
    }
  }
  const gaps = [...new Set(parts.flatMap((part) => part.gaps))];
  return { inputs: inputsOf(parts), transformation, gaps };
}

const signatures = new WeakMap<Value, string>();

function signature(value: Value): string {
  const { inputs, transformation, text, gaps } = value;
  const uses = () => inputs.map((input) => inputKey(input) + exposure(input));
  const known = signatures.get(value) ?? JSON.stringify([transformation, text, uses(), gaps]);
  signatures.set(value, known);
  return known;
}

export function distinctValues(values: Value[]): Value[] {
  if (values.length < 2) return values;
  return [...new Map(values.map((value) => [signature(value), value])).values()];
}

export function readsStar({ inputs }: Value): boolean {
  return inputs.some(({ column }) => column === ANY_COLUMN);
}
