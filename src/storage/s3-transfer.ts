import { type FileHandle, open } from "node:fs/promises";
import {
  AbortMultipartUploadCommand,
  CompleteMultipartUploadCommand,
  CopyObjectCommand,
  CreateMultipartUploadCommand,
  ListMultipartUploadsCommand,
  PutObjectCommand,
  type S3Client,
  UploadPartCommand,
  UploadPartCopyCommand,
} from "@aws-sdk/client-s3";
import pLimit from "p-limit";
import { RowprintError } from "../model/errors.ts";
import type { S3Address } from "./location.ts";
import { inParallel } from "./parallel.ts";

const PART_BYTES = 8 * 2 ** 20;
/** S3 copies no more than this in one request. */
const COPY_BYTES = 5 * 2 ** 30;
const MOST_PARTS = 10_000;
const PARALLEL_PARTS = 4;
const ABORT_TIMEOUT_MS = 5000;

/** The object that a request is about, and what it is sent with. */
export interface Call {
  client: S3Client;
  object: { Bucket: string; Key: string };
  options: { abortSignal?: AbortSignal };
}

interface Part {
  upload: Call["object"] & { UploadId: string | undefined; PartNumber: number };
  start: number;
  length: number;
}

/** Bodies are buffers, which the SDK can sign and send again. This bounds their memory. */
const buffering = pLimit(8);

async function readPart(file: FileHandle, position: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, position);
  if (bytesRead === length) return buffer;
  throw new RowprintError("internal", "A file became shorter during its upload");
}

/** `send` gives the part's ETag. */
async function inParts(
  { client, object, options }: Call,
  size: number,
  leastPartBytes: number,
  send: (part: Part) => Promise<string | undefined>,
): Promise<void> {
  const partBytes = Math.max(leastPartBytes, Math.ceil(size / MOST_PARTS));
  const numbers = Array.from({ length: Math.ceil(size / partBytes) }, (_, index) => index + 1);
  const { UploadId } = await client.send(new CreateMultipartUploadCommand(object), options);
  const upload = { ...object, UploadId };
  try {
    const Parts = await inParallel(numbers, PARALLEL_PARTS, async (PartNumber) => {
      const start = (PartNumber - 1) * partBytes;
      const length = Math.min(partBytes, size - start);
      return { PartNumber, ETag: await send({ upload: { ...upload, PartNumber }, start, length }) };
    });
    await client.send(
      new CompleteMultipartUploadCommand({ ...upload, MultipartUpload: { Parts } }),
      options,
    );
  } catch (error) {
    // With a signal of its own, since a cancelled run must not leave parts that are billed.
    const abortSignal = AbortSignal.timeout(ABORT_TIMEOUT_MS);
    await client.send(new AbortMultipartUploadCommand(upload), { abortSignal }).catch(() => {});
    throw error;
  }
}

/** Sends a local file, in parts if it is large. */
export async function uploadFile(call: Call, path: string): Promise<void> {
  const { client, object, options } = call;
  await using file = await open(path);
  const { size } = await file.stat();
  if (size <= PART_BYTES) {
    await buffering(async () => {
      const Body = await readPart(file, 0, size);
      await client.send(new PutObjectCommand({ ...object, Body }), options);
    });
    return;
  }
  await inParts(call, size, PART_BYTES, ({ upload, start, length }) =>
    buffering(async () => {
      const Body = await readPart(file, start, length);
      return (await client.send(new UploadPartCommand({ ...upload, Body }), options)).ETag;
    }),
  );
}

/** Copies within the store, so that no byte passes through this machine. */
export async function copyObject(
  call: Call,
  { bucket, key }: S3Address,
  size: number,
  mostAtOnce = COPY_BYTES,
): Promise<void> {
  const { client, object, options } = call;
  const CopySource = `${bucket}/${key}`.split("/").map(encodeURIComponent).join("/");
  if (size <= mostAtOnce) {
    await client.send(new CopyObjectCommand({ ...object, CopySource }), options);
    return;
  }
  await inParts(call, size, mostAtOnce, async ({ upload, start, length }) => {
    const CopySourceRange = `bytes=${start}-${start + length - 1}`;
    const command = new UploadPartCopyCommand({ ...upload, CopySource, CopySourceRange });
    return (await client.send(command, options)).CopyPartResult?.ETag;
  });
}

/** Ends the multipart uploads whose keys start with the object's. */
export async function abortUploads({ client, object, options }: Call): Promise<void> {
  const { Bucket, Key: Prefix } = object;
  const listed = await client.send(new ListMultipartUploadsCommand({ Bucket, Prefix }), options);
  for (const { Key, UploadId } of listed.Uploads ?? []) {
    if (Key?.startsWith(Prefix))
      await client.send(new AbortMultipartUploadCommand({ Bucket, Key, UploadId }), options);
  }
}
