import { sha256 } from "../../model/ids.ts";
import { create, type Proposal } from "./proposal.ts";
import { ownerUrn, tagUrn, termUrn } from "./urns.ts";

/** One item of an aspect that people edit too, and that is therefore never sent whole. */
export interface Item {
  urn: string;
  aspectName: string;
  /** A JSON pointer. */
  path: string;
  value: unknown;
}

/** All that the graph says of a flow, a job, a dataset with its columns, or a term. */
export interface Entity {
  urn: string;
  /** Only rowprint knows of it, so it is soft-deleted when it leaves the graph. */
  isOwn: boolean;
  proposals: Proposal[];
  items: Item[];
}

/** What a server was last told of an entity. It is stored, so later releases must read it. */
export interface Told {
  urn: string;
  isOwn: boolean;
  /** Digests. */
  proposals: string[];
  items: (Omit<Item, "value"> & { digest: string })[];
}

const SOURCE = "attribution␟source";

/** What identifies an item of each list, as DataHub's own client has it. */
const PRIMARY_KEYS = new Map<string, object>([
  ["ownership", { owners: ["owner", "type", "typeUrn", SOURCE] }],
  ["globalTags", { tags: [SOURCE, "tag"] }],
  ["glossaryTerms", { terms: ["urn", SOURCE] }],
]);

const OWNER_TYPE = "TECHNICAL_OWNER";

const digestOf = (value: unknown) => sha256(JSON.stringify(value)).slice(0, 24);

export function item(urn: string, aspectName: string, steps: string[], value: unknown): Item {
  const escaped = steps.map((step) => `/${step.replaceAll("~", "~0").replaceAll("/", "~1")}`);
  return { urn, aspectName, path: escaped.join(""), value };
}

export interface Labels {
  /** Several are joined by commas. Airflow masks some as `***`. */
  owner?: string;
  tags?: string[];
  terms?: string[];
}

export function labelItems(urn: string, { owner = "", tags = [], terms = [] }: Labels): Item[] {
  const owners = owner
    .split(", ")
    .filter((it) => /[^*]/.test(it))
    .map(ownerUrn);
  return [
    ...owners.map((it) =>
      item(urn, "ownership", ["owners", it, OWNER_TYPE, "", ""], { owner: it, type: OWNER_TYPE }),
    ),
    ...tags.map(tagUrn).map((tag) => item(urn, "globalTags", ["tags", "", tag], { tag })),
    ...terms.map(termUrn).map((it) => item(urn, "glossaryTerms", ["terms", it, ""], { urn: it })),
  ];
}

/** DataHub shows only a tag that exists. */
export function tagEntity(name: string): Entity {
  const urn = tagUrn(name);
  return { urn, isOwn: false, proposals: [create(urn, "tagProperties", { name })], items: [] };
}

/** OpenLineage's tags are pairs. One that only says "true", or its key again, is a tag to DataHub. */
export function splitTags(pairs: Record<string, string> = {}) {
  const isTag = ([key, value]: [string, string]) => ["", "true", key].includes(value);
  const all = Object.entries(pairs);
  return {
    tags: all.filter(isTag).map(([key]) => key),
    properties: Object.fromEntries(all.filter((pair) => !isTag(pair))),
  };
}

export function toldOf({ urn, isOwn, proposals, items }: Entity): Told {
  return {
    urn,
    isOwn,
    proposals: proposals.map(digestOf),
    items: items.map(({ value, ...place }) => ({ ...place, digest: digestOf(value) })),
  };
}

export type Repeats = "nothing" | "aspects" | "everything";

/**
 * What takes a server from `before` to the entity. An item that it has had is not added again, so
 * that one which a person removed stays removed; and only such an item is ever removed.
 */
export function changesOf(entity: Entity, before: Told | undefined, repeats: Repeats): Proposal[] {
  const keyOf = ({ urn, aspectName, path }: Omit<Item, "value">) =>
    `${urn}\n${aspectName}\n${path}`;
  const had = new Map(before?.items.map((each) => [keyOf(each), each]));
  const patches = new Map<string, { urn: string; aspectName: string; patch: object[] }>();
  function add({ urn, aspectName, path }: Omit<Item, "value">, op: string, value: unknown): void {
    const own = patches.get(`${urn}\n${aspectName}`) ?? { urn, aspectName, patch: [] };
    patches.set(`${urn}\n${aspectName}`, own);
    own.patch.push({ op, path, value });
  }
  for (const each of entity.items)
    if (repeats === "everything" || had.get(keyOf(each))?.digest !== digestOf(each.value))
      add(each, "add", each.value);
  const kept = new Set(entity.items.map(keyOf));
  for (const [key, each] of had) if (!kept.has(key)) add(each, "remove", {});

  const known = new Set(repeats === "nothing" ? before?.proposals : []);
  return [
    ...entity.proposals.filter((each) => known.size === 0 || !known.has(digestOf(each))),
    ...[...patches.values()].map(({ urn, aspectName, patch }): Proposal => {
      const arrayPrimaryKeys = PRIMARY_KEYS.get(aspectName);
      const aspect = arrayPrimaryKeys ? { arrayPrimaryKeys, patch } : patch;
      return { urn, aspectName, changeType: "PATCH", aspect };
    }),
  ];
}
