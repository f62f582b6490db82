import type { Project } from "../../manifest/pipeline.ts";
import { explain, RowprintError } from "../../model/errors.ts";
import type { Store } from "../../store/store.ts";
import { presentGraph } from "../statements.ts";
import { serverOf } from "./address.ts";
import { describeRefusal, newOrigin, Publisher } from "./publisher.ts";
import { DataHubServer } from "./server.ts";

/** Few, so that a backlog shrinks even in the seconds that a run has left. */
const PAGE_EVENTS = 50;
/** Under `--follow` loads come every second, and each publication reads the graph. */
const INTERVAL_MS = 10_000;

interface Context {
  store: Store;
  project: Project;
  warn: (message: string) => void;
}

/** Empties DataHub's outbox, and gives the number of events that this settled. One process does so at a time. */
async function publishWaiting(
  { store, project, warn }: Context,
  signal: AbortSignal,
): Promise<number> {
  const settings = serverOf(project);
  if (!settings)
    throw new RowprintError("manifest", "datahub.after_load is on, and no server is set", {
      hint: "Set datahub.server in rowprint.yaml, or DATAHUB_GMS_URL.",
    });
  await using lock = await store.tryLock("datahub");
  if (!lock) return 0;
  const outlet = new DataHubServer(settings, newOrigin(), signal);
  for (let settled = 0; ;) {
    // First, so that the graph shows all of them.
    const events = await store.datahubOutbox.waiting(PAGE_EVENTS);
    if (events.length === 0) return settled;
    const graph = await presentGraph(store, signal);
    const runs = await graph.runsByKey(new Set(events.map(({ runKey }) => runKey)));
    const publisher = await Publisher.open({
      store,
      graph,
      settings: project.datahub,
      outlet,
      remembers: true,
      repeats: "nothing",
      signal,
    });
    // An import, a declaration or a retirement can change what any entity says.
    const isWhole = runs.some(({ state }) => state === "declared");
    await publisher.describe(isWhole ? undefined : new Set(runs.map(({ job_id }) => job_id)));
    await publisher.tellRuns(runs);
    for (const refusal of publisher.tally.refused.slice(0, 3)) warn(describeRefusal(refusal));
    await store.datahubOutbox.markSent(events);
    settled += events.length;
  }
}

/** Publishes what runs change, beside them. Trouble with DataHub is only ever a warning. */
export class AfterLoad {
  readonly #context: Context;
  readonly #outOfTime = new AbortController();
  #timer: NodeJS.Timeout | undefined;
  #passes: Promise<void> = Promise.resolve();
  #sent = 0;
  #hasWarned = false;

  constructor(context: Context) {
    this.#context = context;
  }

  /** Says that an event was stored. Returns at once. */
  wake(): void {
    this.#timer ??= setTimeout(() => {
      this.#passes = this.#pass().then(() => (this.#timer = undefined));
    }, INTERVAL_MS).unref();
  }

  /** Sends what is left, until the signal aborts. */
  async close(signal?: AbortSignal): Promise<{ sent: number; waiting: number }> {
    signal?.addEventListener("abort", () => this.#outOfTime.abort(), { once: true });
    clearTimeout(this.#timer);
    await this.#passes;
    await this.#pass();
    return { sent: this.#sent, waiting: await this.#context.store.datahubOutbox.countWaiting() };
  }

  async #pass(): Promise<void> {
    const { signal } = this.#outOfTime;
    try {
      this.#sent += await publishWaiting(this.#context, signal);
    } catch (error) {
      if (this.#hasWarned) return;
      this.#hasWarned = true;
      const reason = error === signal.reason ? "there was not time for all of it." : explain(error);
      this.#context.warn(
        `Lineage is not yet published to DataHub: ${reason}\nThe next run, or \`rowprint events --flush\`, sends what is kept.`,
      );
    }
  }
}
