import { z } from "zod";
import { CONSUMER_TYPES } from "../model/dataset.ts";
import { TRANSFORMATIONS } from "../model/transformation.ts";
import { text } from "./scalars.ts";

// Lineage that rowprint cannot see for itself.

const reference = z
  .union([
    text,
    z.strictObject({
      namespace: text.optional().describe("As OpenLineage names the system; by default any"),
      name: text,
      column: text.optional(),
    }),
  ])
  .meta({ id: "Reference", description: "DATASET or DATASET.COLUMN" });
export type Reference = z.output<typeof reference>;

export const references = z
  .union([z.array(reference), reference])
  .transform((value) => [value].flat());

const about = {
  description: z.string().optional(),
  owner: text.optional().describe("The team or person to ask"),
};

const term = z.strictObject({
  ...about,
  columns: references.optional().describe("The columns that hold it"),
});

const consumer = z.strictObject({
  name: text,
  type: z.enum(CONSUMER_TYPES).optional().describe("By default report"),
  ...about,
  url: text.optional(),
  reads: references.describe("The tables or columns that it shows"),
});

export const mapping = z.strictObject({
  from: references.optional().describe("Left out for a generated column"),
  to: reference,
  transformation: z
    .enum(TRANSFORMATIONS)
    .optional()
    .describe("By default direct_copy from one column, else calculation"),
  logic: z.string().optional().describe("How, in words or code"),
  masks: z
    .boolean()
    .optional()
    .describe("The result hides the value, so that sensitivity ends here"),
});
export type DeclaredMapping = z.output<typeof mapping>;

export const declarations = z.object({
  glossary: z.record(z.string(), term).optional().describe("Business terms, by name"),
  consumers: z.array(consumer).optional().describe("Reports, dashboards and APIs"),
  mappings: z
    .array(
      mapping.extend({
        job: text.optional().describe("The code that does it"),
        owner: about.owner,
      }),
    )
    .optional()
    .describe("What other code does"),
});
export type Declarations = z.output<typeof declarations>;
