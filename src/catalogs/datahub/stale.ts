import { formatCount } from "../../model/counts.ts";

/** A flow or a job that a recipe has sent. It is stored, so later releases must read it. */
export interface Ingested {
  urn: string;
  pipeline: string;
  hasDestination: boolean;
}

export interface Staleness {
  /** What to soft-delete. */
  gone: string[];
  /** Why nothing is, though something has gone. */
  failure?: string;
}

/** A pipeline that could not be read has not gone. */
export function staleness(
  before: Ingested[],
  present: Ingested[],
  unreadable: string[],
  threshold: number,
): Staleness {
  const [urns, unread] = [new Set(present.map(({ urn }) => urn)), new Set(unreadable)];
  const gone = before.filter(({ urn, pipeline }) => !urns.has(urn) && !unread.has(pipeline));
  if (gone.length === 0) return { gone: [] };
  const kept = "Nothing was soft-deleted, and the state is kept.";
  if (present.length === 0)
    return {
      gone: [],
      failure: `No pipeline was read, where the last run had some. ${kept} Check pipelines_dir and pipeline_pattern.`,
    };
  // Whole numbers, so that exactly the threshold passes.
  if (gone.length * 100 <= threshold * before.length)
    return { gone: gone.map(({ urn }) => urn).toSorted() };
  const share = ((gone.length * 100) / before.length).toFixed(1);
  return {
    gone: [],
    failure: `${formatCount(gone.length)} of ${formatCount(before.length)} flows and jobs have gone (${share}%), which is past fail_safe_threshold (${threshold}). ${kept} If that is right, raise the threshold for one run.`,
  };
}
