import { Agent as HttpAgent } from "node:http";
import { Agent as HttpsAgent } from "node:https";
import { S3Client, type S3ClientConfig } from "@aws-sdk/client-s3";
import { RowprintError } from "../model/errors.ts";
import type { S3Settings } from "./s3-settings.ts";

export const IDLE_TIMEOUT_MS = 60_000;
const CONNECT_TIMEOUT_MS = 10_000;
const ATTEMPTS = 5;
const KEPT_CLIENTS = 16;

export interface Connection {
  client: S3Client;
  /** The custom endpoint, without credentials; undefined for AWS. */
  server: string | undefined;
}

// Idle sockets of these agents do not keep the process alive.
const requestHandler = {
  httpAgent: new HttpAgent({ keepAlive: true }),
  httpsAgent: new HttpsAgent({ keepAlive: true }),
  connectionTimeout: CONNECT_TIMEOUT_MS,
  socketTimeout: IDLE_TIMEOUT_MS,
};

const connections = new Map<string, Promise<Connection>>();
const providerIds = new WeakMap<object, string>();

/** What the SDK finds in the variables and the shared config file. */
async function configured(): Promise<{ endpoint: string | undefined; region: string }> {
  const { config } = new S3Client({});
  const { AWS_REGION, AWS_DEFAULT_REGION } = process.env;
  return {
    endpoint: await config.serviceConfiguredEndpoint?.(),
    // From a wrong region, AWS redirects to the bucket's own.
    region: AWS_REGION || AWS_DEFAULT_REGION || (await config.region().catch(() => "us-east-1")),
  };
}

function serverOf(endpoint: string): string {
  const url = URL.parse(endpoint);
  if (url && /^https?:$/.test(url.protocol)) return url.origin + url.pathname.replace(/\/$/, "");
  throw new RowprintError("usage", "The S3 endpoint is not an http:// or https:// URL", {
    hint: "Set AWS_ENDPOINT_URL to one such as https://storage.example.com, or unset it for AWS.",
  });
}

async function newConnection(settings: S3Settings): Promise<Connection> {
  // package.json pins a release that supports our Node, so the SDK's notice concerns no user.
  process.env["AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED"] ??= "true";
  const found = await configured();
  const endpoint = settings.endpoint || found.endpoint;
  const server = endpoint ? serverOf(endpoint) : undefined;
  const config: S3ClientConfig = {
    region: settings.region || found.region,
    forcePathStyle: settings.pathStyle ?? server !== undefined,
    followRegionRedirects: true,
    // Several stores refuse the newer checksum headers. The signature covers each body's SHA-256.
    requestChecksumCalculation: "WHEN_REQUIRED",
    responseChecksumValidation: "WHEN_REQUIRED",
    requestHandler,
  };
  if (server) config.endpoint = server;
  if (settings.credentials) config.credentials = settings.credentials;
  if (!process.env["AWS_MAX_ATTEMPTS"]) config.maxAttempts = ATTEMPTS;
  return { client: new S3Client(config), server };
}

function identityOf({ credentials }: S3Settings): unknown {
  if (typeof credentials !== "function") return credentials;
  if (!providerIds.has(credentials)) providerIds.set(credentials, crypto.randomUUID());
  return providerIds.get(credentials);
}

/** One client for each set of settings, so that credentials are resolved once. */
export function connect(settings: S3Settings): Promise<Connection> {
  const variables = Object.entries(process.env).filter(([name]) => /^AWS_(?!SDK_JS)/.test(name));
  const key = JSON.stringify([{ ...settings, credentials: identityOf(settings) }, variables]);
  const connection = connections.get(key) ?? newConnection(settings);
  connections.set(key, connection);
  // Vended credentials make new settings for as long as the process runs.
  for (const old of [...connections.keys()].slice(0, -KEPT_CLIENTS)) connections.delete(old);
  return connection;
}
