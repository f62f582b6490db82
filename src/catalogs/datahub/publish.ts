import { serverOf } from "../../lineage/datahub/address.ts";
import { ProposalFile } from "../../lineage/datahub/file.ts";
import type { Outlet } from "../../lineage/datahub/proposal.ts";
import { describeRefusal, newOrigin, Publisher } from "../../lineage/datahub/publisher.ts";
import { DataHubServer, nameOfServer } from "../../lineage/datahub/server.ts";
import { presentGraph } from "../../lineage/statements.ts";
import type { Project } from "../../manifest/pipeline.ts";
import { RowprintError } from "../../model/errors.ts";
import type { Timestamp } from "../../model/time.ts";
import { withGraph } from "../../pipeline/graph.ts";
import type { ImportContext } from "../stated-jobs.ts";

export interface PublishOptions {
  server?: string;
  token?: string;
  file?: string;
  env?: string;
  /** Leaves out older runs. */
  since?: Timestamp;
  /** Also adds the owners, tags and terms that the server has had before. */
  resend?: boolean;
}

/** The JSON of `publish datahub`. Its keys are promised. */
export interface Published {
  to: string;
  flows: number;
  jobs: number;
  datasets: number;
  terms: number;
  runs: number;
  proposals: number;
  soft_deleted: string[];
  refused: string[];
}

function outletOf(project: Project, options: PublishOptions, signal: AbortSignal) {
  if (options.file !== undefined) return new ProposalFile(options.file, newOrigin());
  const settings = serverOf(project, options);
  if (settings) return new DataHubServer(settings, newOrigin(), signal);
  throw new RowprintError("usage", "No DataHub server is set", {
    hint: "Give --server URL or --file PATH, or set DATAHUB_GMS_URL or datahub.server in rowprint.yaml.",
  });
}

/** Whether runs would send the same to the same server. */
function settlesOutbox(project: Project, { env, since }: PublishOptions, outlet: Outlet): boolean {
  const own = project.datahub.after_load ? serverOf(project) : undefined;
  return (
    own !== undefined &&
    nameOfServer(own) === outlet.name &&
    env === undefined &&
    since === undefined
  );
}

export async function publishToDataHub(
  project: Project,
  options: PublishOptions,
  { signal, warn }: ImportContext,
): Promise<Published> {
  await using outlet = outletOf(project, options, signal);
  const settings = { ...project.datahub, env: options.env ?? project.datahub.env };
  const { entities, proposals, softDeleted, refused } = await withGraph(
    project,
    { signal, warn },
    async (_, store) => {
      // First, so that the graph shows all of them.
      const waiting = await store.datahubOutbox.waiting();
      const graph = await presentGraph(store, signal);
      const publisher = await Publisher.open({
        store,
        graph,
        settings,
        outlet,
        remembers: outlet instanceof DataHubServer,
        repeats: options.resend ? "everything" : "aspects",
        signal,
      });
      for (const doubt of await publisher.entities.doubts()) warn(doubt);
      await publisher.describe();
      await publisher.tellRunsSince(options.since);
      if (settlesOutbox(project, options, outlet)) await store.datahubOutbox.markSent(waiting);
      return publisher.tally;
    },
  );
  if (outlet instanceof ProposalFile) await outlet.finish();
  const count = (type: string) => entities.get(type) ?? 0;
  return {
    to: outlet.name,
    flows: count("dataFlow"),
    jobs: count("dataJob"),
    datasets: count("dataset"),
    terms: count("glossaryTerm"),
    runs: count("dataProcessInstance"),
    proposals,
    soft_deleted: softDeleted,
    refused: refused.map(describeRefusal),
  };
}
