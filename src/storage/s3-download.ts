import { IncomingMessage } from "node:http";
import { GetObjectCommand } from "@aws-sdk/client-s3";
import { RowprintError } from "../model/errors.ts";
import { IDLE_TIMEOUT_MS } from "./s3-client.ts";
import { isMissing, statusOf } from "./s3-errors.ts";
import type { S3Requests } from "./s3-requests.ts";

/** Broken downloads in a row that brought no byte. */
const RESUMES = 4;

/** Stores quote an ETag in headers, but not all of them in listings. */
export const versionOf = (etag = "") => etag.replace(/^W\//, "").replaceAll('"', "");

function get(requests: S3Requests, location: string, start: number, version: string) {
  const replaced = () =>
    new RowprintError("connection", `${location} was replaced while it was being read`, {
      hint: "Run again once it has been written.",
    });
  const Range = start > 0 ? `bytes=${start}-` : undefined;
  const IfMatch = version ? `"${version}"` : undefined;
  return requests.send("read", location, async ({ client, object, options }) => {
    const { Body, ETag, ContentLength, ContentRange } = await client
      .send(new GetObjectCommand({ ...object, Range, IfMatch }), options)
      .catch((error: unknown) => {
        if (statusOf(error) === 412) throw replaced();
        throw isMissing(error) ? requests.missing(location) : error;
      });
    if (!(Body instanceof IncomingMessage)) throw new Error("the reply has no body");
    // A store or proxy that ignores either header must not give a mix.
    const isOther = version !== "" && versionOf(ETag) !== version;
    if (isOther || (Range && !ContentRange?.startsWith(`bytes ${start}-`))) {
      Body.destroy();
      throw isOther ? replaced() : new Error("a broken download could not be resumed");
    }
    Body.setTimeout(IDLE_TIMEOUT_MS, () => Body.destroy(new Error("the reply stalled")));
    const body: AsyncIterable<Buffer> = Body;
    return { body, version: versionOf(ETag), end: start + (ContentLength ?? Infinity) };
  });
}

/** The bytes of one version of an object. A broken download goes on from where it stopped. */
export async function* download(
  requests: S3Requests,
  location: string,
  wanted = "",
): AsyncGenerator<Buffer> {
  let [position, version] = [0, wanted];
  for (let failures = 0; ; failures += 1) {
    const reply = await get(requests, location, position, version);
    ({ version } = reply);
    try {
      for await (const chunk of reply.body) {
        position += chunk.length;
        failures = 0;
        yield chunk;
      }
      return;
    } catch (error) {
      if (position === reply.end) return;
      if (failures >= RESUMES || !version) throw await requests.explain(error, "read", location);
    }
  }
}
