import { type FileHandle, open } from "node:fs/promises";
import {
  AbortMultipartUploadCommand,
  CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
  PutObjectCommand,
  type S3Client,
  UploadPartCommand,
} from "@aws-sdk/client-s3";
import pLimit from "p-limit";
import { RowprintError } from "../model/errors.ts";
import { inParallel } from "./parallel.ts";

const PART_BYTES = 8 * 2 ** 20;
const MOST_PARTS = 10_000;
const PARALLEL_PARTS = 4;
const ABORT_TIMEOUT_MS = 5000;

/** Bodies are buffers, which the SDK can sign and send again. This bounds their memory. */
const buffering = pLimit(8);

async function readPart(file: FileHandle, position: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, position);
  if (bytesRead === length) return buffer;
  throw new RowprintError("internal", "A file became shorter during its upload");
}

/** Sends a local file, in parts if it is large. */
export async function uploadFile(
  client: S3Client,
  object: { Bucket: string; Key: string },
  path: string,
  options: { abortSignal?: AbortSignal },
): Promise<void> {
  await using file = await open(path);
  const { size } = await file.stat();
  if (size <= PART_BYTES) {
    await buffering(async () =>
      client.send(
        new PutObjectCommand({ ...object, Body: await readPart(file, 0, size) }),
        options,
      ),
    );
    return;
  }
  const partBytes = Math.max(PART_BYTES, Math.ceil(size / MOST_PARTS));
  const numbers = Array.from({ length: Math.ceil(size / partBytes) }, (_, index) => index + 1);
  const { UploadId } = await client.send(new CreateMultipartUploadCommand(object), options);
  const upload = { ...object, UploadId };
  const sendPart = async (PartNumber: number) => {
    const start = (PartNumber - 1) * partBytes;
    const Body = await readPart(file, start, Math.min(partBytes, size - start));
    const command = new UploadPartCommand({ ...upload, PartNumber, Body });
    return { PartNumber, ETag: (await client.send(command, options)).ETag };
  };
  try {
    const Parts = await inParallel(numbers, PARALLEL_PARTS, (part) => buffering(sendPart, part));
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
