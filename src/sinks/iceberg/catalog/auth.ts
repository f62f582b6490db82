import { z } from "zod";

export const Auth = z.discriminatedUnion("type", [
  z.strictObject({
    type: z.literal("bearer"),
    token: z
      .string()
      .trim()
      .regex(/^[ -~]+$/, "must be one line of ASCII")
      .meta({ description: "Sent with every request", secret: true }),
  }),
  z.strictObject({
    type: z.literal("oauth2_client_credentials"),
    client_id: z.string().min(1),
    client_secret: z
      .string()
      .min(1)
      .meta({ description: "Exchanged for a token, again whenever that expires", secret: true }),
    token_url: z
      .url({ protocol: /^https?$/ })
      .regex(
        /^[^/]*\/\/[^/@]*(\/|$)/,
        "must have no user or password; give client_id and client_secret",
      )
      .optional()
      .describe("By default the catalog's own `v1/oauth/tokens`"),
    scope: z.string().optional().describe("By default `catalog`"),
  }),
  z.strictObject({
    type: z.literal("sigv4"),
    service: z
      .string()
      .min(1)
      .optional()
      .describe("Such as `glue` or `s3tables`; by default `execute-api`"),
    region: z.string().min(1).optional().describe("By default as for S3"),
  }),
]);
export type Auth = z.infer<typeof Auth>;
