import { z } from "zod";
import { sha256 } from "../../model/ids.ts";
import { distinctBy } from "../../model/lists.ts";
import { ANY_COLUMN } from "../../model/transformation.ts";
import { TAGS } from "../graph/facts.ts";
import type { DatasetNode, GraphColumn, JobNode } from "../graph/graph.ts";
import { isConsumer } from "../graph/names.ts";
import { type Entity, item, type Labels, labelItems, splitTags, tagEntity } from "./entity.ts";
import type { Address } from "./platforms.ts";
import { platformInstance } from "./processes.ts";
import { create, type Proposal, status } from "./proposal.ts";
import { fieldUrn, platformUrn, tagUrn, termUrn } from "./urns.ts";

/** Tells what rowprint wrote from what a connector or a person did. */
const MARK = "rowprint";
const NOBODY = { time: 0, actor: "urn:li:corpuser:unknown" };

const KINDS: [spelling: RegExp, kind: string][] = [
  [/\[\]$|^(array|list)\b/i, "Array"],
  [/^bool/i, "Boolean"],
  [
    /^(u?(tiny|small|medium|big|huge)?int(eger|\d+)?|long|float\d*|double|real|decimal|numeric|number|money)\b/i,
    "Number",
  ],
  [/^date$/i, "Date"],
  [/^(time|datetime|interval)/i, "Time"],
  [/^(blob|bytea|bytes|(var)?binary)\b/i, "Bytes"],
  [/^(jsonb?|struct|record|object|variant)\b/i, "Record"],
  [/^map\b/i, "Map"],
  [/./, "String"],
];

export const fieldPathOf = ({ isLowerCase }: Address, column: string) =>
  isLowerCase ? column.toLowerCase() : column;

const labelsOf = ({ sensitive, terms }: GraphColumn) => ({
  tags: sensitive ? [TAGS.sensitive] : [],
  terms,
});

function field(address: Address, column: GraphColumn) {
  const { name, type = "", description, key } = column;
  const { tags, terms } = labelsOf(column);
  const kind = KINDS.find(([spelling]) => spelling.test(type))?.[1] ?? "Null";
  return {
    fieldPath: fieldPathOf(address, name),
    nullable: !key,
    description,
    type: { type: { [`com.linkedin.schema.${kind}Type`]: {} } },
    nativeDataType: type,
    recursive: false,
    globalTags: tags.length > 0 ? { tags: tags.map((it) => ({ tag: tagUrn(it) })) } : undefined,
    glossaryTerms:
      terms.length > 0
        ? { terms: terms.map((it) => ({ urn: termUrn(it) })), auditStamp: NOBODY }
        : undefined,
    isPartOfKey: key,
  };
}

/** The table's own connector knows its schema best, so only ours is replaced. */
function schemaProposal(node: DatasetNode, address: Address, columns: GraphColumn[]): Proposal {
  const aspect = {
    schemaName: node.name,
    platform: platformUrn(address.home.platform),
    version: 0,
    created: NOBODY,
    lastModified: NOBODY,
    hash: MARK,
    platformSchema: { "com.linkedin.schema.OtherSchema": { rawSchema: "" } },
    fields: distinctBy(
      columns.map((column) => field(address, column)),
      ({ fieldPath }) => fieldPath,
    ),
  };
  return {
    ...create(address.urn, "schemaMetadata", aspect),
    // A file cannot ask. There, a table that the graph has filled goes by the graph's schema.
    ...(node.isWritten && columns.some(({ type }) => type) && { changeType: "UPSERT" }),
    reconcile: ({ hash }) => (hash === MARK ? aspect : undefined),
  };
}

const titleOf = (type: string) =>
  type === "api" ? "API" : type.replaceAll("_", " ").replaceAll(/\b\w/g, (it) => it.toUpperCase());

/** The dataset, after the tags that it names. */
export function datasetEntities(node: DatasetNode, address: Address, all: GraphColumn[]): Entity[] {
  const { urn, home } = address;
  const { owner, layer, description, url, type } = node;
  const columns = all.filter(({ name }) => name !== ANY_COLUMN);
  const { tags, properties } = splitTags(node.properties);
  const labels: Labels = { owner, tags: layer ? [layer, ...tags] : tags };
  const isOwn = isConsumer(node);
  // Otherwise these are only the columns that readers mention, or guess.
  const hasSchema = columns.some((column) => column.type ?? node.isWritten);
  const property = (steps: string[], value: string | undefined) =>
    value ? [item(urn, "datasetProperties", steps, value)] : [];
  const proposals = [
    isOwn ? status(urn, false) : create(urn, "status", { removed: false }),
    { ...platformInstance(urn, home), changeType: "CREATE" as const },
    ...(type ? [create(urn, "subTypes", { typeNames: [titleOf(type)] })] : []),
    ...(hasSchema ? [schemaProposal(node, address, columns)] : []),
  ];
  const items = [
    ...property(["description"], description),
    ...property(["externalUrl"], url),
    ...Object.entries(properties).flatMap(([key, it]) => property(["customProperties", key], it)),
    ...labelItems(urn, labels),
    // On the columns themselves too, since the schema may be a connector's.
    ...columns.flatMap((it) =>
      labelItems(fieldUrn(urn, fieldPathOf(address, it.name)), labelsOf(it)),
    ),
  ];
  const named = [labels, ...columns.map(labelsOf)].flatMap((it) => it.tags ?? []);
  return [...[...new Set(named)].map(tagEntity), { urn, isOwn, proposals, items }];
}

const StoredTerm = z.object({
  name: z.string().optional(),
  definition: z.string().optional(),
  customProperties: z.record(z.string(), z.string()).default({}),
});

const markOf = (term: { name?: string; definition?: string }) =>
  sha256(JSON.stringify([term.name, term.definition])).slice(0, 16);

/** People edit a term's own name and definition, so those are replaced only while they are as we left them. */
export function termEntity(name: string, defined: JobNode | undefined): Entity {
  const urn = termUrn(name);
  const term = { name, definition: defined?.description ?? "" };
  const mark = { [MARK]: markOf(term) };
  const info = create(urn, "glossaryTermInfo", {
    customProperties: mark,
    ...term,
    termSource: "INTERNAL",
  });
  const reconcile = (stored: Record<string, unknown>) => {
    const theirs = StoredTerm.safeParse(stored).data;
    return theirs && theirs.customProperties[MARK] === markOf(theirs)
      ? { ...stored, ...term, customProperties: { ...theirs.customProperties, ...mark } }
      : undefined;
  };
  const items = labelItems(urn, { owner: defined?.owner });
  return { urn, isOwn: false, proposals: [{ ...info, reconcile }], items };
}
