import { type Dataset, nameOf } from "../model/dataset.ts";
import { idAsUuid, newId } from "../model/ids.ts";
import { redact, secretsIn } from "../model/secrets.ts";
import { now, type Timestamp } from "../model/time.ts";
import { columnLineage, type Derivation } from "./derivation.ts";
import { datasetFacets, type Facets, jobFacets, PRODUCER, runFacets } from "./facets.ts";
import { type ColumnNote, TAGS } from "./graph/facts.ts";

export interface DatasetDescription extends Dataset {
  /** Such as `table`, `view` or `report`. */
  type?: string;
  description?: string;
  owner?: string;
  layer?: string;
  url?: string;
  /** What DataHub calls it. */
  urn?: string;
  /** All of them, in order. */
  columns?: { name: string; type?: string; description?: string }[];
  notes?: ColumnNote[];
  derivation?: Derivation;
}

export interface JobDescription {
  namespace: string;
  name: string;
  /** Such as `sql.script`. */
  type: string;
  /** The tool that runs it; by default rowprint. */
  integration?: string;
  description?: string;
  owner?: string;
  schedule?: string;
  url?: string;
  sql?: { query: string; dialect?: string };
  /** The name of the job within which it runs, for one that may have no run to say so. */
  parent?: string;
  properties?: Record<string, string | undefined>;
  inputs: DatasetDescription[];
  outputs: DatasetDescription[];
}

function tagsOf(own: Record<string, string | undefined>, notes: ColumnNote[] = []) {
  const ofColumns = notes.flatMap(({ name: field, key, sensitive, terms = [], rules = [] }) => [
    ...(key ? [{ key: TAGS.key, value: "true", field }] : []),
    ...(sensitive ? [{ key: TAGS.sensitive, value: "true", field }] : []),
    ...terms.map((value) => ({ key: TAGS.term, value, field })),
    ...rules.map((value) => ({ key: TAGS.rule, value, field })),
  ]);
  const whole = Object.entries(own).flatMap(([key, value]) => (value ? { key, value } : []));
  const tags = [...whole, ...ofColumns].map((tag) => ({ ...tag, source: "USER" }));
  return tags.length > 0 && { tags };
}

const publicLink = (url: string | undefined) => url && redact(url, secretsIn(url));

const ownership = (owner: string | undefined) => owner && { owners: [{ name: owner }] };

export function describeDataset(dataset: DatasetDescription): Dataset & { facets: Facets } {
  const { type, description, owner, layer, url, urn, columns = [], notes, derivation } = dataset;
  const fields = columns.map((column) => ({
    name: column.name,
    type: column.type,
    description: column.description,
  }));
  return {
    ...nameOf(dataset),
    facets: datasetFacets({
      datasetType: type && { datasetType: type.toUpperCase() },
      ownership: ownership(owner),
      documentation: description && { description },
      tags: tagsOf({ layer, url: publicLink(url), datahub_urn: urn }, notes),
      // No columns means that they are not known, as when there was nothing new to read.
      schema: fields.length > 0 && { fields },
      columnLineage: derivation && columnLineage(derivation),
    }),
  };
}

export function describeJob(job: Omit<JobDescription, "inputs" | "outputs">) {
  const {
    namespace,
    name,
    type,
    integration = "ROWPRINT",
    description,
    owner,
    schedule,
    sql,
  } = job;
  const url = publicLink(job.url);
  const facets = jobFacets({
    jobType: { processingType: "BATCH", integration, jobType: type },
    ownership: ownership(owner),
    documentation: description
      ? { description }
      : url && { description: url, contentType: "text/uri-list" },
    tags: tagsOf({ schedule, url: description && url, parent_job: job.parent, ...job.properties }),
    sql,
  });
  return { namespace, name, facets };
}

export const eventSchema = (kind: "RunEvent" | "JobEvent") =>
  `https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/${kind}`;

/** States a job's lineage without a run of it. */
export function jobEvent(job: JobDescription, eventTime: Timestamp) {
  return {
    eventTime,
    producer: PRODUCER,
    schemaURL: eventSchema("JobEvent"),
    job: describeJob(job),
    inputs: job.inputs.map(describeDataset),
    outputs: job.outputs.map(describeDataset),
  };
}

/** The same as a run that did nothing, since Marquez keeps column lineage only from runs. */
export function declarationEvents(job: JobDescription) {
  const run = { runId: idAsUuid(newId()), facets: runFacets({ rowprint_declared: {} }) };
  const event = (eventType: "START" | "COMPLETE", told: JobDescription) => ({
    eventType,
    ...jobEvent(told, now()),
    schemaURL: eventSchema("RunEvent"),
    run,
  });
  return [event("START", { ...job, inputs: [], outputs: [] }), event("COMPLETE", job)];
}

export function retirementEvent(
  { namespace, name }: { namespace: string; name: string },
  eventTime: Timestamp,
) {
  const job = { namespace, name, facets: jobFacets({ rowprint_retired: {} }) };
  return {
    eventTime,
    producer: PRODUCER,
    schemaURL: eventSchema("JobEvent"),
    job,
    inputs: [],
    outputs: [],
  };
}
