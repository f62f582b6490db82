import { loadManifest } from "../manifest/load.ts";
import { connectors } from "../pipeline/connectors.ts";
import type { Session } from "./session.ts";

/** Reads a manifest and its project, and keeps its secrets out of the session's messages. */
export async function openJob(manifestPath: string, session: Session) {
  const job = await loadManifest(manifestPath, { project: session.project }, connectors);
  session.hide(job.pipeline.secrets);
  return job;
}
