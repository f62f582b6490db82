import { createHash } from "node:crypto";
import { asciiJson } from "./proposal.ts";

export const DEFAULT_ENV = "PROD";

/** Where a flow or a dataset is, to DataHub. */
export interface Home {
  platform: string;
  instance: string | undefined;
  env: string;
}

const RESERVED = new Map([
  [",", "%2C"],
  ["(", "%28"],
  [")", "%29"],
  ["␟", "%E2%90%9F"],
]);

const encoded = (text: string) => text.replaceAll(/[,()␟]/g, (it) => RESERVED.get(it) ?? it);

const within = ({ instance }: Home, name: string) =>
  encoded(instance ? `${instance}.${name}` : name);

export const platformUrn = (platform: string) => `urn:li:dataPlatform:${encoded(platform)}`;

export function instanceUrn({ platform, instance }: Home): string | undefined {
  return instance && `urn:li:dataPlatformInstance:(${platformUrn(platform)},${encoded(instance)})`;
}

export function datasetUrn(home: Home, name: string): string {
  return `urn:li:dataset:(${platformUrn(home.platform)},${within(home, name)},${home.env})`;
}

/** `name` starts with the platform instance, if there is one. */
export function parseDatasetUrn(urn: string) {
  const [, platform, name, env] =
    /^urn:li:dataset:\((?:urn:li:dataPlatform:)?([^,()]+),([^,]+),(\w+)\)$/.exec(urn) ?? [];
  if (!platform || !name || !env) return undefined;
  const plain = [...RESERVED].reduce((text, [it, code]) => text.replaceAll(code, it), name);
  return { platform, name: plain, env: env.toUpperCase() };
}

export function fieldUrn(dataset: string, column: string): string {
  return `urn:li:schemaField:(${dataset},${encoded(column)})`;
}

export function flowUrn(home: Home, name: string): string {
  return `urn:li:dataFlow:(${encoded(home.platform)},${within(home, name)},${home.env})`;
}

export const jobUrn = (flow: string, name: string) => `urn:li:dataJob:(${flow},${encoded(name)})`;

export function runUrn({ platform, env }: Home, id: string): string {
  const key = asciiJson({ cluster: env, id, orchestrator: platform });
  return `urn:li:dataProcessInstance:${createHash("md5").update(key).digest("hex")}`;
}

export const tagUrn = (name: string) => `urn:li:tag:${encoded(name)}`;

export const termUrn = (name: string) => `urn:li:glossaryTerm:${encoded(name)}`;

/** `team:` and `user:` are OpenLineage's prefixes. */
export function ownerUrn(owner: string): string {
  if (/^urn:li:corp(user|Group):/.test(owner)) return owner;
  const group = /^(?:team|group):(.+)/s.exec(owner)?.[1];
  return group
    ? `urn:li:corpGroup:${encoded(group)}`
    : `urn:li:corpuser:${encoded(owner.replace(/^user:/, ""))}`;
}
