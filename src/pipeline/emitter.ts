import { z } from "zod";
import { describeDataset, describeJob } from "../lineage/description.ts";
import { draft, endEvent, type RunEvent, startEvent } from "../lineage/events.ts";
import { KnownTables } from "../lineage/known-tables.ts";
import { parentFromEnv } from "../lineage/parent.ts";
import { namesIn, Referents } from "../lineage/references.ts";
import { presentGraph } from "../lineage/statements.ts";
import { runSpan } from "../lineage/trace.ts";
import { mapping, references } from "../manifest/declarations.ts";
import { formatPath } from "../manifest/entry.ts";
import type { Project } from "../manifest/pipeline.ts";
import { datasetKey, distinctDatasets } from "../model/dataset.ts";
import { messageOf, RowprintError } from "../model/errors.ts";
import { newId } from "../model/ids.ts";
import { distinctBy } from "../model/lists.ts";
import { redact, secretsIn } from "../model/secrets.ts";
import { now } from "../model/time.ts";
import { openStore, type Store } from "../store/store.ts";
import { DRAIN_MS } from "./journal.ts";
import { openOutbox } from "./outboxes.ts";

const Lineage = z.strictObject({
  inputs: references.default([]),
  outputs: references.default([]),
  mappings: z.array(mapping).default([]),
});
type Lineage = z.output<typeof Lineage>;

const OwnJob = Lineage.extend({
  name: z.string().min(1),
  namespace: z.string().min(1).default("default"),
  type: z.string().min(1).default("job"),
  description: z.string().optional(),
  owner: z.string().optional(),
  schedule: z.string().optional(),
  url: z.string().optional(),
});

function checked<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const { path = [], message } = error.issues[0] ?? {};
  const place = formatPath(path.filter((step) => typeof step !== "symbol"));
  throw new RowprintError("usage", `The job's ${place || "description"} is wrong: ${message}`, {
    hint: "Nothing was recorded. A dataset is a name, or {namespace, name}.",
  });
}

async function datasetsOf(store: Store, parts: Lineage[], warn: (message: string) => void) {
  const [inputs, outputs] = [
    parts.flatMap((part) => part.inputs),
    parts.flatMap((part) => part.outputs),
  ];
  const mappings = parts.flatMap((part) => part.mappings);
  const names = namesIn([
    ...inputs,
    ...outputs,
    ...mappings.flatMap(({ from = [], to }) => [...from, to]),
  ]);
  const referents = new Referents(await KnownTables.read(await presentGraph(store), names), warn);
  const resolve = (all: Lineage["inputs"]) =>
    all.map((each) => referents.resolve(each, "dataset", true).dataset);
  const [read, written] = [resolve(inputs), resolve(outputs)];
  referents.learn([...read, ...written]);
  const flows = referents.flows(mappings);
  return {
    inputs: distinctDatasets([...read, ...flows.inputs]).map(describeDataset),
    outputs: distinctBy([...flows.outputs, ...written], datasetKey).map(describeDataset),
  };
}

/** A name or an error may hold a connection's address. */
const withoutPasswords = <T>(value: T): T =>
  JSON.parse(JSON.stringify(value), (_key, each: unknown) =>
    typeof each === "string" ? redact(each, secretsIn(each)) : each,
  ) as T;

/** Records the start of a user's own job. Nothing stays open until it ends. */
export async function startOwnJob(
  project: Project,
  described: unknown,
  warn: (message: string) => void,
) {
  const job = checked(OwnJob, described);
  const identity = {
    id: newId(),
    span: runSpan(project.env, undefined, warn),
    parent: parentFromEnv(project.env, warn),
  };
  const base = draft(identity, describeJob(job));

  async function record(
    parts: Lineage[],
    eventOf: (whole: typeof base) => RunEvent,
  ): Promise<void> {
    await using store = await openStore(project);
    const event = eventOf({ ...base, ...(await datasetsOf(store, withoutPasswords(parts), warn)) });
    await store.events.append([withoutPasswords(event)]);
    const outbox = await openOutbox({ store, project, warn });
    outbox.wake();
    await outbox.close(AbortSignal.timeout(DRAIN_MS));
  }

  let hasEnded = false;
  async function end(
    status: "committed" | "failed",
    more: Lineage[],
    error?: string,
  ): Promise<void> {
    if (hasEnded) return;
    hasEnded = true;
    try {
      await record([job, ...more], (whole) => endEvent(whole, { status, time: now(), error }));
    } catch (cause) {
      hasEnded = false;
      throw cause;
    }
  }

  await record([job], (whole) => startEvent(whole, now()));
  return {
    runId: base.run.runId,
    complete: async (more: unknown = {}) => end("committed", [checked(Lineage, more)]),
    fail: (error?: unknown) =>
      end("failed", [], error === undefined ? undefined : messageOf(error)),
  };
}
