import { z } from "zod";
import type { SourceConnector } from "../source.ts";
import type { Records } from "./source.ts";

function isRecords(value: unknown): value is Records {
  if (typeof value !== "object" || value === null) return false;
  return Symbol.iterator in value || Symbol.asyncIterator in value;
}

const keys = z.strictObject({
  records: z
    .custom<Records>(isRecords, "Expected an array, iterable or async iterable of objects")
    .describe("The program's own records; for the library only"),
});

export const records: SourceConnector = {
  keys,
  options: z.strictObject({}),
  keysFor: () => undefined,
  async open(spec, context) {
    const { RecordsSource } = await import("./source.ts");
    return new RecordsSource(keys.parse(spec.keys).records, spec.id, context);
  },
};
