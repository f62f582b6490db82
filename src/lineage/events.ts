import type { Pipeline } from "../manifest/pipeline.ts";
import type { Dataset } from "../model/dataset.ts";
import { idAsUuid } from "../model/ids.ts";
import type { Load, RunStatus } from "../model/load.ts";
import { now, type Timestamp } from "../model/time.ts";
import { VERSION } from "../model/version.ts";
import {
  datasetFacets,
  type Facets,
  inputFacets,
  jobFacets,
  outputFacets,
  PRODUCER,
  runFacets,
} from "./facets.ts";
import type { ParentRun } from "./parent.ts";
import type { SpanIds } from "./trace.ts";

const RUN_EVENT_SCHEMA = "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent";

/** What is known of a load before it reads anything. */
export interface LoadJob {
  /** The sink's id. */
  sink: string;
  /** TABLE in the job's name, `PIPELINE.TABLE`. */
  table: string;
  kind: "load" | "clear" | "replay" | "maintain";
  /** Absent for a clear, and where the source could not be opened. */
  input?: Dataset;
  output: Dataset;
  description?: string;
  owner?: string;
  layer?: string;
  query?: string;
}

/** What a load has learnt by the time that it commits. */
export interface LoadLineage extends TableLineage {
  inputColumns: { name: string; type: string }[];
  /** Input columns that decide which rows are loaded. */
  filterColumns: string[];
  children?: (TableLineage & { dataset: Dataset; rowCount: number })[];
}

export interface TableLineage {
  outputColumns: { name: string; type: string; description?: string }[];
  /** `from` is empty for a column that the load makes up. */
  mappings: {
    to: string;
    from: string[];
    kind: "identity" | "transformation";
    description?: string;
    masking?: boolean;
  }[];
  change?: "CREATE" | "ALTER" | "OVERWRITE" | "TRUNCATE";
}

interface EventDataset extends Dataset {
  facets?: Facets;
  inputFacets?: Facets;
  outputFacets?: Facets;
}

/** An event that lacks only its type and time: all that is known so far of a run or a load. */
export interface Draft {
  producer: string;
  schemaURL: string;
  run: { runId: string; facets: Facets };
  job: { namespace: string; name: string; facets: Facets };
  inputs: EventDataset[];
  outputs: EventDataset[];
}

export interface RunEvent extends Draft {
  eventType: "START" | "COMPLETE" | "FAIL" | "ABORT";
  eventTime: Timestamp;
}

/** A run's or a load's place among other runs, and in its trace. */
export interface Identity {
  id: string;
  span: SpanIds;
  parent: ParentRun | undefined;
}

export function draftRun(pipeline: Pipeline, identity: Identity): Draft {
  const { namespace, name, owner, schedule, documentationUrl } = pipeline;
  const facets = jobFacets({
    jobType: jobType("asset.materialize"),
    ownership: ownership(owner),
    documentation: documentationUrl && {
      description: documentationUrl,
      contentType: "text/uri-list",
    },
    tags: tag("schedule", schedule),
  });
  return draft(identity, { namespace, name, facets });
}

export function draftLoad(pipeline: Pipeline, identity: Identity, job: LoadJob): Draft {
  const owner = job.owner ?? pipeline.owner;
  const documentation = job.description && { description: job.description };
  // Under the load's own name, a clear or a replay would erase that job's edges.
  const suffix = job.kind === "load" ? "" : `.${job.kind}`;
  return {
    ...draft(identity, {
      namespace: pipeline.namespace,
      name: `${pipeline.name}.${job.table}${suffix}`,
      facets: jobFacets({
        jobType: jobType(`ingestion.${job.kind}`),
        ownership: ownership(owner),
        documentation,
        sql: job.query && { query: job.query },
      }),
    }),
    inputs: job.input ? [nameOf(job.input)] : [],
    outputs: [
      {
        ...nameOf(job.output),
        facets: datasetFacets({
          ownership: ownership(owner),
          documentation,
          tags: tag("layer", job.layer),
        }),
      },
    ],
  };
}

/** Reads a stored draft, or a stored event of our own. */
export function parseDraft(text: string): Draft {
  return JSON.parse(text) as Draft;
}

export function withInputsOf(earlier: Draft, base: Draft): Draft {
  return { ...base, inputs: earlier.inputs.map(nameOf) };
}

/** Adds schemas, column lineage and the counts so far. */
export function withLineage(base: Draft, load: Load, lineage: LoadLineage | undefined): Draft {
  const [input] = base.inputs;
  return {
    ...base,
    inputs: base.inputs.map((dataset) => ({
      ...dataset,
      facets: datasetFacets({ schema: schema(lineage?.inputColumns) }),
      inputFacets: inputFacets({ inputStatistics: { rowCount: load.extracted_rows } }),
    })),
    outputs: [
      ...base.outputs.map((dataset) =>
        describeOutput(dataset, input, {
          load,
          lineage,
          table: lineage,
          rowCount: load.loaded_rows,
        }),
      ),
      ...(lineage?.children ?? []).map((table) =>
        describeOutput(nameOf(table.dataset), input, {
          load,
          lineage,
          table,
          rowCount: table.rowCount,
        }),
      ),
    ],
  };
}

interface Written {
  load: Load;
  lineage: LoadLineage | undefined;
  table: TableLineage | undefined;
  rowCount: number;
}

function describeOutput(
  output: EventDataset,
  input: Dataset | undefined,
  { load, lineage, table, rowCount }: Written,
): EventDataset {
  return {
    ...output,
    facets: {
      ...output.facets,
      ...datasetFacets({
        schema: schema(table?.outputColumns),
        columnLineage: input && table && columnLineage(input, table, lineage?.filterColumns ?? []),
        lifecycleStateChange: table?.change && { lifecycleStateChange: table.change },
        version: { datasetVersion: load.load_id },
      }),
    },
    outputFacets: outputFacets({ outputStatistics: { rowCount } }),
  };
}

/** Gives a stored draft the row counts of the commit, which the sink knows best. */
export function withCommittedCounts(stored: Draft, load: Load): Draft {
  const [table, ...children] = stored.outputs;
  if (!table) return stored;
  const outputStatistics = { ...table.outputFacets?.outputStatistics, rowCount: load.loaded_rows };
  const counted = { ...table, outputFacets: outputFacets({ outputStatistics }) };
  return { ...stored, outputs: [counted, ...children] };
}

export function startEvent(base: Draft, eventTime: Timestamp): RunEvent {
  return { eventType: "START", eventTime, ...withBareDatasets(base) };
}

export interface Ending {
  status: RunStatus;
  time: Timestamp;
  error?: string;
}

/** Undefined while the load goes on. */
export function endingOf(load: Load): Ending | undefined {
  const { status } = load;
  if (status === "started" || status === "staged") return undefined;
  const time = (status === "committed" ? load.committed_at : load.failed_at) ?? now();
  return { status, time, error: load.error_message ?? undefined };
}

export function endEvent(base: Draft, { status, time, error }: Ending): RunEvent {
  if (status === "committed") return { eventType: "COMPLETE", eventTime: time, ...base };
  const errorMessage = error && { message: error, programmingLanguage: "JavaScript" };
  return {
    eventType: status === "failed" ? "FAIL" : "ABORT",
    eventTime: time,
    ...withBareDatasets(base),
    run: { ...base.run, facets: { ...base.run.facets, ...runFacets({ errorMessage }) } },
  };
}

/** Only a commit may say what a dataset holds. The names stay, so that the job keeps its edges. */
function withBareDatasets(base: Draft): Draft {
  return { ...base, inputs: base.inputs.map(nameOf), outputs: base.outputs.map(nameOf) };
}

export function draft({ id, span, parent }: Identity, job: Draft["job"]): Draft {
  const facets = runFacets({
    parent,
    processing_engine: { name: "rowprint", version: VERSION },
    traceCorrelation: { trace_id: span.traceId, span_id: span.spanId },
  });
  return {
    producer: PRODUCER,
    schemaURL: RUN_EVENT_SCHEMA,
    run: { runId: idAsUuid(id), facets },
    job,
    inputs: [],
    outputs: [],
  };
}

function columnLineage(input: Dataset, { mappings }: TableLineage, filterColumns: string[]) {
  if (mappings.length === 0) return undefined;
  const inputField = (field: string, transformation: object) => ({
    ...nameOf(input),
    field,
    transformations: [transformation],
  });
  const fields = mappings.map(({ to, from, kind, description, masking = false }) => {
    const how = { type: "DIRECT", subtype: kind.toUpperCase(), description, masking };
    return [to, { inputFields: from.map((field) => inputField(field, how)) }] as const;
  });
  const filter = { type: "INDIRECT", subtype: "FILTER", masking: false };
  return {
    fields: Object.fromEntries(fields),
    dataset: [...new Set(filterColumns)].map((field) => inputField(field, filter)),
  };
}

/** No columns means that they are not known, as when there was nothing new to read. */
function schema(columns: LoadLineage["outputColumns"] = []) {
  const fields = columns.map(({ name, type, description }) => ({ name, type, description }));
  return fields.length > 0 && { fields };
}

function nameOf({ namespace, name }: Dataset): Dataset {
  return { namespace, name };
}

export function jobType(type: string) {
  return { processingType: "BATCH", integration: "ROWPRINT", jobType: type };
}

function ownership(owner: string | undefined) {
  return owner ? { owners: [{ name: owner }] } : undefined;
}

function tag(key: string, value: string | undefined) {
  return value ? { tags: [{ key, value, source: "USER" }] } : undefined;
}
