import { SignatureV4 } from "@smithy/signature-v4";
import { messageOf, RowprintError } from "../model/errors.ts";
import { connect } from "./s3-client.ts";

interface Request {
  method: string;
  url: URL;
  headers: Record<string, string>;
  body?: string;
}

/** The request's headers with a Signature Version 4, by the credentials that S3 would use. */
export async function signRequest(
  { url, headers, ...request }: Request,
  service: string,
  region: string | undefined,
): Promise<Record<string, string>> {
  const { config } = (await connect({ region })).client;
  const signer = new SignatureV4({
    service,
    region: config.region,
    credentials: config.credentials,
    sha256: config.sha256,
  });
  try {
    const signed = await signer.sign({
      ...request,
      protocol: url.protocol,
      hostname: url.hostname,
      path: url.pathname,
      query: Object.fromEntries(url.searchParams),
      headers: { ...headers, host: url.host },
    });
    return signed.headers;
  } catch (cause) {
    throw new RowprintError(
      "sink",
      `A request to ${url.origin} cannot be signed: ${messageOf(cause)}`,
      {
        hint: "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE.",
        cause,
      },
    );
  }
}
