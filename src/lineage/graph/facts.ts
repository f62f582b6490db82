import { groupBy } from "../../model/lists.ts";
import type { DatasetFacets } from "./event-schema.ts";
import type { RunSummary } from "./run-summary.ts";

// The bodies of the claims that describe a job or a dataset. A key is absent where nothing was said.

/** The tags that have no other place. */
type Properties = Record<string, string>;

export interface JobFacts {
  type?: string;
  integration?: string;
  owner?: string;
  schedule?: string;
  description?: string;
  url?: string;
  sql?: string;
  parent?: string;
  properties?: Properties;
}

export interface DatasetFacts {
  /** Whether the job that says this writes the dataset, and so knows best. */
  isWritten: boolean;
  type?: string;
  description?: string;
  owner?: string;
  layer?: string;
  url?: string;
  isDropped?: boolean;
  /** What a recipe calls it in DataHub: one whose pipeline fills it, and one whose pipeline reads it. */
  urn?: string;
  readUrn?: string;
  properties?: Properties;
}

export interface SchemaFacts {
  isWritten: boolean;
  fields: { name: string; type?: string; description?: string }[];
}

/** What people say of a column. */
export interface ColumnNote {
  name: string;
  key?: boolean;
  sensitive?: boolean;
  terms?: string[];
  rules?: string[];
}

export const TAGS = {
  key: "primary_key",
  sensitive: "sensitive",
  term: "term",
  rule: "rule",
} as const;

const SENSITIVE_TAG = /^(sensitive|pii|phi)$/i;

type Described = Pick<DatasetFacets, "documentation" | "ownership" | "tags">;

/** Without the keys that are undefined, so that spreading it erases nothing. */
function stated<Facts extends object>(facts: Facts): Facts {
  return Object.fromEntries(
    Object.entries(facts).filter(([, value]) => value !== undefined),
  ) as Facts;
}

function tagOf({ tags }: Described, key: string): string | undefined {
  return tags?.tags.find((tag) => tag.key === key && tag.field === undefined)?.value;
}

function otherTags({ tags }: Described, taken: string[]): Properties | undefined {
  const own = tags?.tags.filter(({ key, field }) => field === undefined && !taken.includes(key));
  return own?.length
    ? Object.fromEntries(own.map(({ key, value = "" }) => [key, value]))
    : undefined;
}

function commonFacts(facets: Described) {
  const { documentation, ownership } = facets;
  const isLink = documentation?.contentType === "text/uri-list";
  return {
    description: (!isLink && documentation?.description) || undefined,
    url: isLink ? documentation.description : tagOf(facets, "url"),
    owner: ownership?.owners.map(({ name }) => name).join(", ") || undefined,
  };
}

export function jobFacts({ facets, parent }: RunSummary): JobFacts {
  const common = commonFacts(facets);
  return stated({
    ...common,
    url: common.url ?? facets.sourceCodeLocation?.url,
    type: facets.jobType?.jobType,
    integration: facets.jobType?.integration,
    schedule: tagOf(facets, "schedule"),
    sql: facets.sql?.query,
    parent: parent?.name ?? tagOf(facets, "parent_job"),
    properties: otherTags(facets, ["url", "schedule", "parent_job"]),
  });
}

export function datasetFacts(facets: DatasetFacets, isWritten: boolean): DatasetFacts {
  return stated({
    isWritten,
    ...commonFacts(facets),
    type: facets.datasetType?.datasetType.toLowerCase(),
    layer: tagOf(facets, "layer"),
    [isWritten ? "urn" : "readUrn"]: tagOf(facets, "datahub_urn"),
    properties: otherTags(facets, ["url", "layer", "datahub_urn"]),
    isDropped: facets.lifecycleStateChange?.lifecycleStateChange === "DROP",
  });
}

export function schemaFacts(
  { schema }: DatasetFacets,
  isWritten: boolean,
): SchemaFacts | undefined {
  const fields =
    schema?.fields.map(({ name, type, description }) => ({ name, type, description })) ?? [];
  return fields.length > 0 ? { isWritten, fields } : undefined;
}

export function columnNotes({ schema, tags }: DatasetFacets): ColumnNote[] {
  const all = [
    ...(tags?.tags ?? []),
    ...(schema?.fields ?? []).flatMap(({ name, tags: keys = [] }) =>
      keys.map((key) => ({ key, value: "true", field: name })),
    ),
  ];
  return [...groupBy(all, ({ field }) => field)].flatMap(([name, own]) => {
    const values = (key: string) =>
      own.flatMap((tag) => (tag.key === key ? (tag.value ?? []) : []));
    const note = {
      key: values(TAGS.key).length > 0,
      sensitive: own.some(
        ({ key, value = "" }) => SENSITIVE_TAG.test(key) && !/^(false|no)$/i.test(value),
      ),
      terms: values(TAGS.term),
      rules: values(TAGS.rule),
    };
    const saysAnything = note.key || note.sensitive || note.terms.length + note.rules.length > 0;
    return name !== undefined && saysAnything ? { name, ...note } : [];
  });
}
