import { randomBytes } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { ListMultipartUploadsCommand } from "@aws-sdk/client-s3";
import { expect, test, vi } from "vitest";
import { explain } from "../../src/model/errors.ts";
import { inParallel } from "../../src/storage/parallel.ts";
import { copyObject } from "../../src/storage/s3-transfer.ts";
import { S3Storage } from "../../src/storage/s3.ts";
import { createProject } from "../support/project.ts";
import { faultyNetwork, s3Failure } from "../support/s3-proxy.ts";
import { s3Prefix } from "../support/s3.ts";

const MB = 2 ** 20;
const failureOf = (call) =>
  call.then(
    () => expect.unreachable("it did not fail"),
    (error) => error,
  );

test("a listing goes past the first page", async () => {
  const s3 = s3Prefix();
  const names = Array.from({ length: 1001 }, (_, index) => String(index).padStart(4, "0"));
  await inParallel(names, 16, (name) => s3.put(name, ""));
  const listed = [];
  for await (const { location } of new S3Storage().list(s3.url)) listed.push(location);
  expect(listed).toEqual(names.map((name) => `${s3.url}/${name}`));
});

test.for([
  {
    variable: "AWS_SECRET_ACCESS_KEY",
    value: "wrong-secret",
    says: /SignatureDoesNotMatch.*\nCheck AWS_ACCESS_KEY_ID/,
  },
  {
    variable: "AWS_ACCESS_KEY_ID",
    value: "nobody",
    says: /InvalidAccessKeyId.*\nCheck AWS_ACCESS_KEY_ID/,
  },
  { variable: "AWS_ACCESS_KEY_ID", value: "", says: /no AWS credentials were found\nSet AWS_/ },
])("$variable=$value is explained without a secret", async ({ variable, value, says }) => {
  const s3 = s3Prefix();
  vi.stubEnv(variable, value);
  const error = await failureOf(new S3Storage().read(`${s3.url}/a`));
  expect(error.code).toBe("sink");
  expect(error.cause).toBeUndefined();
  expect(explain(error)).toMatch(says);
  expect(explain(error)).toContain(`${s3.url}/a cannot be read at ${s3.endpoint}`);
  expect(explain(error)).not.toContain(process.env.AWS_SECRET_ACCESS_KEY);
});

test("a missing bucket is no missing file, and a key in a URL is not repeated", async () => {
  s3Prefix();
  const storage = new S3Storage({}, { side: "source" });
  expect(await failureOf(storage.read("s3://no-such-bucket/a"))).toMatchObject({
    code: "source",
    hint: expect.stringContaining("Create the bucket no-such-bucket"),
  });
  expect(explain(await failureOf(storage.read("s3://id:hush@b/a")))).not.toContain("hush");
});

test("settings come before variables, and AWS_ENDPOINT_URL_S3 before AWS_ENDPOINT_URL", async () => {
  const { url, endpoint, credentials, put } = s3Prefix();
  await put("a", "x");
  vi.stubEnv("AWS_MAX_ATTEMPTS", "1");
  vi.stubEnv("AWS_ENDPOINT_URL", "http://127.0.0.1:1");
  expect(await failureOf(new S3Storage().read(`${url}/a`))).toMatchObject({
    code: "connection",
    message: expect.stringContaining("at http://127.0.0.1:1: connect ECONNREFUSED"),
  });
  expect(String(await new S3Storage({ endpoint }).read(`${url}/a`))).toBe("x");

  vi.stubEnv("AWS_ENDPOINT_URL_S3", endpoint);
  vi.stubEnv("AWS_SECRET_ACCESS_KEY", "wrong");
  const vend = vi.fn(() => Promise.resolve(credentials));
  for (const _ of [1, 2])
    expect(String(await new S3Storage({ credentials: vend }).read(`${url}/a`))).toBe("x");
  expect(vend).toHaveBeenCalledOnce();
});

test("many requests share a signal with no warning, and stop when it aborts", async () => {
  const s3 = s3Prefix();
  const { seen } = await faultyNetwork(s3, () => new Promise(() => {}));
  const warn = vi.spyOn(process, "emitWarning");
  const cancel = new AbortController();
  const names = Array.from({ length: 16 }, (_, index) => `${s3.url}/${index}`);
  const failure = failureOf(new S3Storage({}, { signal: cancel.signal }).remove(names));
  await vi.waitUntil(() => seen.length === names.length, { timeout: 30_000 });
  cancel.abort();
  expect(await failure).toBe(cancel.signal.reason);
  expect(warn).not.toHaveBeenCalled();
});

test("a part is sent again after a fault, and a failed upload leaves no parts", async () => {
  const s3 = s3Prefix();
  const content = randomBytes(9 * MB);
  const path = createProject({ content }).path("content");
  const faults = ["drop", s3Failure(503, "SlowDown")];
  await faultyNetwork(s3, ({ url }) => {
    if (!url.includes("partNumber=2")) return undefined;
    return url.includes("/refused") ? s3Failure(403, "AccessDenied") : faults.shift();
  });
  await using storage = new S3Storage();
  await storage.upload(`${s3.url}/sent`, path);
  expect(faults).toEqual([]);
  expect(explain(await failureOf(storage.upload(`${s3.url}/refused`, path)))).toContain(
    "s3:PutObject",
  );

  const query = { Bucket: s3.bucket, Prefix: s3.prefix };
  expect((await s3.client.send(new ListMultipartUploadsCommand(query))).Uploads ?? []).toEqual([]);
  expect(await s3.list()).toEqual(["sent"]);

  // An object that is too large for one request is copied in parts.
  const call = {
    client: s3.client,
    object: { Bucket: s3.bucket, Key: `${s3.prefix}/copy` },
    options: {},
  };
  await copyObject(call, { bucket: s3.bucket, key: `${s3.prefix}/sent` }, content.length, 5 * MB);
  expect(content.equals(await s3.get("copy"))).toBe(true);
});

test("a broken download goes on, but never into another version", async () => {
  const s3 = s3Prefix();
  const content = randomBytes(300_000);
  await s3.put("steady", content);
  await s3.put("replaced", content);
  const { seen } = await faultyNetwork(s3, async ({ url, headers, forward }) => {
    if (headers.range) return undefined;
    const reply = await forward();
    if (url.includes("replaced")) await s3.put("replaced", randomBytes(content.length));
    return { ...reply, cutAt: 100_000 };
  });
  const storage = new S3Storage();
  expect(content.equals(await buffer(storage.stream(`${s3.url}/steady`)))).toBe(true);
  expect(seen.length).toBeGreaterThan(1);
  expect(await failureOf(storage.read(`${s3.url}/replaced`))).toMatchObject({
    code: "connection",
    message: `${s3.url}/replaced was replaced while it was being read`,
  });
});
