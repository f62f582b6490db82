import { setTimeout as sleep } from "node:timers/promises";
import type { z } from "zod";
import { RowprintError } from "../../../model/errors.ts";
import { formatJson } from "../format/metadata.ts";
import type { Auth } from "./auth.ts";
import { Credentials } from "./credentials.ts";
import { describeReply, exchange, isPassing, isSuccess, type Reply, type Request } from "./http.ts";

const RETRIES = 3;
const FIRST_PAUSE_MS = 200;
const LONGEST_PAUSE_MS = 30_000;

const HINTS = new Map([
  ...[301, 302, 307, 308].map(
    (status) =>
      [status, "Redirects are not followed. Give the catalog's own address in sink.url."] as const,
  ),
  [401, "Check sink.auth."],
  [403, "Check sink.auth, and what the catalog lets that user do."],
  [404, "Check sink.url, which ends before /v1, and sink.warehouse and sink.prefix."],
]);

/** Requests to one REST catalog. Paths start after `/v1/`. */
export class RestClient {
  readonly #url: string;
  readonly #credentials: Credentials;

  constructor(url: string, auth: Auth | undefined) {
    this.#url = url;
    this.#credentials = new Credentials(auth, url);
  }

  /** Sends it once, or twice if a token had expired. With a body it is a POST. */
  async once(path: string, body: object | undefined, signal: AbortSignal): Promise<Reply> {
    const request: Request = {
      method: body ? "POST" : "GET",
      url: new URL(`${this.#url}/v1/${path}`),
      headers: {
        accept: "application/json",
        "x-iceberg-access-delegation": "vended-credentials",
        ...(body && { "content-type": "application/json" }),
      },
      body: body && formatJson(body),
    };
    const send = async () =>
      exchange({ ...request, headers: await this.#credentials.headers(request, signal) }, signal);
    const reply = await send();
    return [401, 419].includes(reply.status) && this.#credentials.renew() ? send() : reply;
  }

  /** For a request that may be repeated. */
  async send(path: string, body: object | undefined, signal: AbortSignal): Promise<Reply> {
    for (let failures = 0; failures < RETRIES; failures++) {
      const reply = await this.once(path, body, signal).catch((error: unknown) => {
        if (!(error instanceof RowprintError && error.code === "connection")) throw error;
      });
      if (reply && !isPassing(reply)) return reply;
      const pause = reply?.retryAfterMs ?? FIRST_PAUSE_MS * 2 ** failures;
      await sleep(Math.min(pause, LONGEST_PAUSE_MS), undefined, { signal });
    }
    return this.once(path, body, signal);
  }

  /** `action` completes "could not". */
  failure(action: string, reply: Reply): RowprintError {
    return new RowprintError(
      isPassing(reply) ? "connection" : "sink",
      `The Iceberg catalog ${this.#url} could not ${action}: ${this.#credentials.hide(describeReply(reply))}`,
      { hint: HINTS.get(reply.status) ?? "Check the sink's keys, and see the catalog's log." },
    );
  }

  /** The body of a reply that must be a success. */
  parse<T>(action: string, reply: Reply, shape: z.ZodType<T>): T {
    if (!isSuccess(reply)) throw this.failure(action, reply);
    const parsed = shape.safeParse(reply.json);
    if (parsed.success) return parsed.data;
    const place = parsed.error.issues[0]?.path.join(".") || "body";
    throw new RowprintError(
      "sink",
      `${this.#url} was asked to ${action}, and its reply's ${place} is not an Iceberg catalog's`,
      { hint: HINTS.get(404) },
    );
  }
}
