import { z } from "zod";
import type { S3Credentials, S3Settings } from "../../../storage/s3-settings.ts";
import { Properties } from "../format/metadata.ts";

/** The part of a loaded table that says how its files are reached. */
export const Access = z.object({
  config: Properties.nullish(),
  "storage-credentials": z.array(z.object({ prefix: z.string(), config: Properties })).nullish(),
});
export type Access = z.infer<typeof Access>;

/** The table's configuration, under the credentials with the longest prefix that fits. */
export function configOf(access: Access, location: string): Properties {
  const plain = (text: string) => text.replace(/^s3[an]:/, "s3:");
  const [closest] = (access["storage-credentials"] ?? [])
    .filter(({ prefix }) => plain(`${location}/`).startsWith(plain(prefix)))
    .toSorted((a, b) => b.prefix.length - a.prefix.length);
  return { ...access.config, ...closest?.config };
}

function credentialsOf(config: Properties): S3Credentials | undefined {
  const { "s3.access-key-id": accessKeyId, "s3.secret-access-key": secretAccessKey } = config;
  if (!accessKeyId || !secretAccessKey) return undefined;
  const expiresAt = Number(config["s3.session-token-expires-at-ms"]);
  return {
    accessKeyId,
    secretAccessKey,
    sessionToken: config["s3.session-token"],
    expiration: expiresAt > 0 ? new Date(expiresAt) : undefined,
  };
}

/** `reload` gives the configuration again, for a load that outlasts its credentials. */
export function s3SettingsOf(config: Properties, reload: () => Promise<Properties>): S3Settings {
  const first = credentialsOf(config);
  let uses = 0;
  const renewing = async (fallback: S3Credentials) =>
    (uses++ === 0 ? undefined : credentialsOf(await reload())) ?? fallback;
  const pathStyle = config["s3.path-style-access"];
  return {
    endpoint: config["s3.endpoint"],
    region: config["client.region"] ?? config["s3.region"],
    pathStyle: pathStyle === undefined ? undefined : pathStyle === "true",
    credentials: first?.expiration ? () => renewing(first) : first,
  };
}
