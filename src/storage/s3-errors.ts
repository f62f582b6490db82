import { S3ServiceException } from "@aws-sdk/client-s3";
import { messageOf, RowprintError } from "../model/errors.ts";
import { parseS3 } from "./location.ts";

export type Action = "read" | "listed" | "written" | "removed";

const PERMISSIONS: Record<Action, string> = {
  read: "s3:GetObject and s3:ListBucket",
  listed: "s3:ListBucket",
  written: "s3:PutObject",
  removed: "s3:DeleteObject",
};

const KEYS = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
const TRANSIENT = new Set(["RequestTimeout", "SlowDown", "ConditionalRequestConflict"]);

export function statusOf(error: unknown): number | undefined {
  if (error instanceof S3ServiceException) return error.$metadata.httpStatusCode;
  return undefined;
}

export function isMissing(error: unknown): boolean {
  return error instanceof Error && error.name === "NoSuchKey";
}

function hintFor(name: string, status: number, action: Action, location: string): string {
  const { bucket } = parseS3(location);
  switch (name) {
    case "NoSuchBucket":
      return `Create the bucket ${bucket}, or check its name and AWS_ENDPOINT_URL.`;
    case "InvalidAccessKeyId":
    case "SignatureDoesNotMatch":
      return `Check ${KEYS}, and that they are for this server.`;
    case "ExpiredToken":
    case "InvalidToken":
      return "Renew the credentials, with AWS_SESSION_TOKEN.";
    case "AuthorizationHeaderMalformed":
    case "PermanentRedirect":
      return `Set AWS_REGION to the region of the bucket ${bucket}.`;
    case "NotImplemented":
      return "Use a store that has more of S3's API. The parquet sink needs conditional writes.";
    case "RequestTimeTooSkewed":
      return "Set this machine's clock.";
    default:
      return status === 401 || status === 403
        ? `Check the credentials, and that they allow ${PERMISSIONS[action]} in the bucket ${bucket}.`
        : "Check the path, AWS_ENDPOINT_URL and AWS_REGION.";
  }
}

interface Failure {
  action: Action;
  location: string;
  server: string | undefined;
  side: "source" | "sink";
}

/** The SDK's error is never kept as the cause: it can hold the signed request. */
export function s3Error(error: unknown, { action, location, server, side }: Failure): Error {
  if (error instanceof RowprintError) return error;
  const failed = `${location} cannot be ${action}${server ? ` at ${server}` : ""}`;
  const name = error instanceof Error ? error.name : "";
  if (name === "CredentialsProviderError") {
    return new RowprintError(side, `${failed}: no AWS credentials were found`, {
      hint: `Set ${KEYS}, or AWS_PROFILE, in the environment: .env does not count. With SSO, run aws sso login.`,
    });
  }
  const status = statusOf(error);
  if (status === undefined) {
    const reason = messageOf(error instanceof AggregateError ? error.errors[0] : error);
    return new RowprintError("connection", `${failed}: ${reason.split("\n")[0]}`, {
      hint: server
        ? "Check that the server is up, and that AWS_ENDPOINT_URL is its S3 address."
        : "Check the network and AWS_REGION. For a store other than AWS, set AWS_ENDPOINT_URL.",
    });
  }
  const detail = messageOf(error).startsWith("Unknown") ? "" : ` ${name}: ${messageOf(error)}`;
  const message = `${failed}: HTTP ${status}${detail}`.replace(/\.$/, "");
  if ((status >= 500 && status !== 501) || status === 429 || TRANSIENT.has(name))
    return new RowprintError("connection", message, { hint: "Try again later." });
  return new RowprintError(side, message, { hint: hintFor(name, status, action, location) });
}
