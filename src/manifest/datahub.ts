import { z } from "zod";

const ENVIRONMENTS =
  "CERT CORP DEV EI NON_PROD PRD PRE PROD QA RVW SANDBOX SBX SIT STG TEST TST UAT".split(" ");

export const environment = z
  .string()
  .toUpperCase()
  .refine((name) => ENVIRONMENTS.includes(name), `must be one of ${ENVIRONMENTS.join(", ")}`);

const system = z.strictObject({
  platform: z.string().min(1).optional().describe("DataHub's name for it, where that is another"),
  platform_instance: z.string().min(1).optional().describe("As in its connector's recipe"),
  env: environment.optional().describe("As in its connector's recipe"),
  convert_urns_to_lowercase: z.boolean().optional().describe("As in its connector's recipe"),
});

export const datahub = z.strictObject({
  server: z
    .string()
    .optional()
    .meta({ description: "DataHub's GMS, such as http://localhost:8080", secret: true }),
  token: z.string().optional().meta({ description: "Sent as a bearer token", secret: true }),
  env: environment.optional().describe("Of jobs and datasets; by default PROD"),
  after_load: z.boolean().optional().describe("Publish what each load changes"),
  systems: z
    .record(z.string(), system)
    .optional()
    .describe("By namespace, such as postgres://db:5432, or by system, such as postgres"),
});
export type DataHubSettings = z.infer<typeof datahub>;
