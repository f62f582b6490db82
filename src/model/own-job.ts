import type { Transformation } from "./transformation.ts";

/** `DATASET` or `DATASET.COLUMN`, where a dataset is any ending of a name in the graph; or its exact name. */
type Reference = string | { namespace?: string; name: string; column?: string };

/** What a job reads and writes. */
interface JobLineage {
  inputs?: readonly Reference[];
  outputs?: readonly Reference[];
  /** As under `mappings` in rowprint.yaml. */
  mappings?: readonly {
    from?: Reference | readonly Reference[];
    to: Reference;
    transformation?: Transformation;
    logic?: string;
    masks?: boolean;
  }[];
}

/** A job that runs outside rowprint. */
export interface OwnJob extends JobLineage {
  name: string;
  /** By default `default`. */
  namespace?: string;
  type?: string;
  description?: string;
  owner?: string;
  schedule?: string;
  url?: string;
}

/** Only the first call that ends it counts. */
export interface JobRun {
  /** A UUID, as in its events. */
  readonly runId: string;
  /** `lineage` adds to what `start` was told. */
  complete(lineage?: JobLineage): Promise<void>;
  fail(error?: unknown): Promise<void>;
}
