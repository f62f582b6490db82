import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { RowprintError } from "../../model/errors.ts";
import { inParallel } from "../../storage/parallel.ts";
import { addressOf, type Endpoint, isAccepted, isPassing, type Reply, sendJson } from "../http.ts";
import {
  asciiJson,
  envelope,
  type Origin,
  type Outlet,
  type Proposal,
  type Refusal,
} from "./proposal.ts";

// The limits of DataHub's own client.
const BATCH_PROPOSALS = 200;
const BATCH_BYTES = 15 * 2 ** 20;
const RETRIES = 4;
const TIMEOUT_MS = 30_000;

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 60_000;
const PARALLEL_READS = 8;
/** These blame a proposal. Any other failure would meet the next one too. */
const REFUSALS = new Set([400, 412, 413, 422]);

const Config = z.object({ noCode: z.literal("true") });
const StoredAspect = z.object({
  aspect: z.record(z.string(), z.record(z.string(), z.unknown())).default({}),
});

export interface ServerSettings extends Partial<Endpoint> {
  url: URL;
  token?: string;
  retries?: number;
  batchProposals?: number;
}

interface Encoded {
  /** As it was given. */
  proposal: Proposal;
  json: string;
}

function parseReply<T>({ text = "" }: Reply, shape: z.ZodType<T>): T | undefined {
  try {
    return shape.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

/** Rest.li gives parentheses and quotes a meaning of their own. */
const asPathStep = (text: string) =>
  encodeURIComponent(text).replaceAll(
    /[!'()*]/g,
    (it) => `%${it.charCodeAt(0).toString(16).toUpperCase()}`,
  );

export const nameOfServer = ({ url }: ServerSettings) => addressOf(url).replace(/\/+$/, "");

/** DataHub's metadata service, GMS. */
export class DataHubServer implements Outlet {
  readonly name: string;
  readonly #settings: ServerSettings;
  readonly #origin: Origin;
  readonly #signal: AbortSignal;
  #isChecked = false;

  constructor(settings: ServerSettings, origin: Origin, signal: AbortSignal) {
    this.name = nameOfServer(settings);
    this.#settings = settings;
    this.#origin = origin;
    this.#signal = signal;
  }

  /** A GET, unless there is a body. Every request here may be repeated. */
  async #request(path: string, body?: string): Promise<Reply> {
    const {
      url: base,
      token,
      headers,
      retries = RETRIES,
      timeoutMs = TIMEOUT_MS,
      tls,
    } = this.#settings;
    const endpoint = {
      url: new URL(`${base.origin}${base.pathname.replace(/\/+$/, "")}/${path}`),
      headers: {
        "x-restli-protocol-version": "2.0.0",
        ...(token && { authorization: `Bearer ${token}` }),
        ...headers,
      },
      isPlainQuery: true,
      timeoutMs,
      tls,
      readCharacters: 2 * BATCH_BYTES,
    };
    Object.assign(endpoint.url, { username: base.username, password: base.password });
    for (let failures = 0; ; failures++) {
      const reply = await sendJson(endpoint, body, this.#signal);
      if (!isPassing(reply) || failures >= retries || this.#signal.aborted) return reply;
      const pause = Math.max(reply.retryAfterMs ?? 0, FIRST_PAUSE_MS * 2 ** failures);
      const options = { signal: this.#signal };
      if (!(await sleep(Math.min(pause, LONGEST_PAUSE_MS), true, options).catch(() => false)))
        return reply;
    }
  }

  #failure(action: string, reply: Reply): RowprintError {
    const hint = [401, 403].includes(reply.status ?? 0)
      ? "Give a token that may read and edit metadata, as DATAHUB_GMS_TOKEN."
      : "Check that DataHub's GMS runs at that address: usually port 8080, or /api/gms on the web app.";
    return new RowprintError(
      isPassing(reply) ? "connection" : "sink",
      `DataHub at ${this.name} did not ${action}: ${reply.summary}`,
      { hint },
    );
  }

  /** The web app answers 200 to anything, and would seem to take every proposal. */
  async #check(): Promise<void> {
    const reply = await this.#request("config");
    if (!isAccepted(reply)) throw this.#failure("show its configuration", reply);
    if (!parseReply(reply, Config))
      throw this.#failure("show its configuration", {
        ...reply,
        summary: "its /config is not that of GMS",
      });
    this.#isChecked = true;
  }

  async #reconciled(proposal: Proposal): Promise<Encoded[]> {
    const { urn, aspectName, reconcile } = proposal;
    if (!reconcile) return [this.#encode(proposal)];
    const reply = await this.#request(`aspects/${asPathStep(urn)}?aspect=${aspectName}&version=0`);
    // A URN that it cannot take is refused with its proposal.
    if (reply.status === 404 || REFUSALS.has(reply.status ?? 0)) return [this.#encode(proposal)];
    const found = isAccepted(reply) && parseReply(reply, StoredAspect);
    if (!found) throw this.#failure(`show ${aspectName} of ${urn}`, reply);
    const [stored] = Object.values(found.aspect);
    if (!stored) return [this.#encode(proposal)];
    const aspect = reconcile(stored);
    return aspect
      ? [{ ...this.#encode({ ...proposal, changeType: "UPSERT", aspect }), proposal }]
      : [];
  }

  #encode(proposal: Proposal): Encoded {
    const contentType =
      proposal.changeType === "PATCH" ? "application/json-patch+json" : "application/json";
    const aspect = { value: asciiJson(proposal.aspect), contentType };
    return { proposal, json: envelope(proposal, aspect, this.#origin) };
  }

  /** A batch that is refused is halved, until the proposals at fault stand alone. */
  async #ingest(batch: Encoded[]): Promise<Refusal[]> {
    const [first] = batch;
    if (!first) return [];
    if (first.json.length > BATCH_BYTES)
      return [{ proposal: first.proposal, reason: "it is larger than DataHub's limit of 15 MiB" }];
    const body = `{"proposals":[${batch.map(({ json }) => json).join(",")}],"async":"false"}`;
    const reply = await this.#request("aspects?action=ingestProposalBatch", body);
    if (isAccepted(reply)) return [];
    if (!REFUSALS.has(reply.status ?? 0)) throw this.#failure("take the metadata", reply);
    if (batch.length === 1) return [{ proposal: first.proposal, reason: reply.summary }];
    const half = Math.ceil(batch.length / 2);
    return [
      ...(await this.#ingest(batch.slice(0, half))),
      ...(await this.#ingest(batch.slice(half))),
    ];
  }

  async send(proposals: Proposal[]): Promise<Refusal[]> {
    if (!this.#isChecked) await this.#check();
    const { batchProposals = BATCH_PROPOSALS } = this.#settings;
    const reconciled = await inParallel(proposals, PARALLEL_READS, (it) => this.#reconciled(it));
    const refusals: Refusal[] = [];
    let [batch, bytes]: [Encoded[], number] = [[], 0];
    for (const each of reconciled.flat()) {
      if (batch.length === batchProposals || bytes + each.json.length > BATCH_BYTES) {
        refusals.push(...(await this.#ingest(batch)));
        [batch, bytes] = [[], 0];
      }
      batch.push(each);
      bytes += each.json.length + 1;
    }
    return [...refusals, ...(await this.#ingest(batch))];
  }

  [Symbol.asyncDispose](): Promise<void> {
    return Promise.resolve();
  }
}
