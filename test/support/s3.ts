import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import {
  DeleteObjectCommand,
  GetObjectCommand,
  paginateListObjectsV2,
  PutObjectCommand,
} from "@aws-sdk/client-s3";
import { onTestFinished, vi } from "vitest";
import { parseSeaweedUrl, seaweedClient, SHARED_BUCKET } from "../../scripts/servers/seaweedfs.mjs";
import { sharedServerUrl } from "./servers.ts";

const randomName = () => `test-${randomBytes(6).toString("hex")}`;

/**
 * Points this test at the shared SeaweedFS, with a cache of its own. `env` is for child processes,
 * and is also set in this one until the test ends.
 */
function useServer() {
  const url = sharedServerUrl("seaweedfs");
  const { endpoint, region, credentials, catalog } = parseSeaweedUrl(url);
  const client = seaweedClient(url);
  const cache = mkdtempSync(join(tmpdir(), "rowprint-cache-"));
  const env = {
    AWS_ENDPOINT_URL: endpoint,
    AWS_REGION: region,
    AWS_ACCESS_KEY_ID: credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    AWS_EC2_METADATA_DISABLED: "true",
    ROWPRINT_CACHE_DIR: cache,
  };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    client.destroy();
    rmSync(cache, { recursive: true, force: true });
  });
  return { endpoint, region, credentials, catalog, client, env };
}

/** Reads and writes below a prefix with the AWS client alone. Names are relative to the prefix. */
function objectsIn(client, Bucket, Prefix) {
  const at = (name) => ({ Bucket, Key: Prefix + name });
  return {
    bucket: Bucket,
    /** Such as `s3://bucket/prefix`, with no slash at the end. */
    url: `s3://${Bucket}/${Prefix}`.slice(0, -1),
    put: (name, content) =>
      client.send(new PutObjectCommand({ ...at(name), Body: Buffer.from(content) })),
    remove: (name) => client.send(new DeleteObjectCommand(at(name))),
    async get(name) {
      const { Body } = await client.send(new GetObjectCommand(at(name)));
      return Buffer.from(await Body.transformToByteArray());
    },
    async list(start = "") {
      const names = [];
      for await (const page of paginateListObjectsV2(
        { client },
        { Bucket, Prefix: Prefix + start },
      ))
        names.push(...(page.Contents ?? []).map(({ Key }) => Key.slice(Prefix.length)));
      return names.filter((name) => !name.endsWith("/")).toSorted((a, b) => (a < b ? -1 : 1));
    },
  };
}

/** An empty prefix for one test. */
export function s3Prefix() {
  const server = useServer();
  const prefix = randomName();
  return { ...server, prefix, ...objectsIn(server.client, SHARED_BUCKET, `${prefix}/`) };
}

/** An empty table bucket. The Iceberg REST catalog at `catalog` serves it under `/v1/BUCKET/`. */
export async function tableBucket() {
  const server = useServer();
  const name = randomName();
  const { protocol, hostname, host } = new URL(server.endpoint);
  const body = JSON.stringify({ name });
  const request = { method: "PUT", protocol, hostname, path: "/buckets", headers: { host }, body };
  const signer = await server.client.config.signer();
  const { headers } = await signer.sign(request, { signingService: "s3tables" });
  const reply = await fetch(`${server.endpoint}/buckets`, { method: "PUT", headers, body });
  if (!reply.ok) throw new Error(`No table bucket was made: ${await reply.text()}`);
  return { ...server, ...objectsIn(server.client, name, "") };
}
