import type { Declarations } from "../manifest/declarations.ts";
import type { Project } from "../manifest/pipeline.ts";
import { PROJECT_FILE } from "../manifest/project.ts";
import { datasetKey, distinctDatasets, nameOf } from "../model/dataset.ts";
import { groupBy } from "../model/lists.ts";
import { isTechnical } from "../model/technical.ts";
import { ANY_COLUMN } from "../model/transformation.ts";
import type { Store } from "../store/store.ts";
import type { Mapping } from "./derivation.ts";
import type { JobDescription } from "./description.ts";
import { TERM_JOB_PREFIX } from "./graph/business.ts";
import { GLOSSARY_TERM } from "./graph/claims.ts";
import { KnownTables } from "./known-tables.ts";
import { namesIn, type Referent, Referents } from "./references.ts";
import { presentGraph, stateJobs } from "./statements.ts";

/** The namespace of the jobs that the project file declares. */
export const DECLARED = "declared";

function shown({ dataset, column, columns }: Referent): Mapping[] {
  const names =
    column === undefined
      ? (columns?.filter((name) => !isTechnical(name)) ?? [ANY_COLUMN])
      : [column];
  return names.map((name) => ({
    to: name,
    from: [{ ...dataset, column: name }],
    transformation: name === ANY_COLUMN ? "unresolved" : "direct_copy",
  }));
}

function consumerJobs({ consumers = [] }: Declarations, referents: Referents): JobDescription[] {
  return consumers.map(({ name, type = "report", reads, ...about }) => {
    const read = reads.map((each) => referents.resolve(each, "dataset"));
    const derivation = { mappings: read.flatMap(shown), influences: [], unresolved: [] };
    return {
      namespace: DECLARED,
      name: `${type}.${name}`,
      type: `consumer.${type}`,
      ...about,
      inputs: distinctDatasets(read.map(({ dataset }) => dataset)),
      outputs: [{ namespace: type, name, type, ...about, derivation }],
    };
  });
}

/** A job for each target, since a job's every input counts as feeding its every output. */
function mappingJobs({ mappings = [] }: Declarations, referents: Referents): JobDescription[] {
  const named = mappings.map((each) => ({
    ...each,
    name: `${each.job ?? "mapping"}.${referents.resolve(each.to, "column", true).dataset.name}`,
  }));
  return [...groupBy(named, ({ name }) => name)].map(([name, same]) => ({
    namespace: DECLARED,
    name,
    type: "mapping.declared",
    owner: same.find(({ owner }) => owner)?.owner,
    ...referents.flows(same),
  }));
}

function termJobs({ glossary = {} }: Declarations, referents: Referents): JobDescription[] {
  return Object.entries(glossary).map(([term, { columns = [], ...about }]) => {
    const bound = groupBy(
      columns.map((each) => referents.resolve(each, "column")),
      ({ dataset }) => datasetKey(dataset),
    );
    const inputs = [...bound.values()].flatMap((same) =>
      same.slice(0, 1).map(({ dataset }) => ({
        ...nameOf(dataset),
        notes: same.map(({ column = ANY_COLUMN }) => ({ name: column, terms: [term] })),
      })),
    );
    return {
      namespace: DECLARED,
      name: TERM_JOB_PREFIX + term,
      type: GLOSSARY_TERM,
      ...about,
      inputs,
      outputs: [],
    };
  });
}

export function declaresAnything({ declarations }: Project): boolean {
  return Object.values(declarations).some((each) => each !== undefined);
}

/** Brings the log in line with the project file. Gives the number of events that this took. */
export async function recordDeclarations(
  store: Store,
  { declarations }: Project,
  warn: (message: string) => void,
): Promise<number> {
  const { glossary = {}, consumers = [], mappings = [] } = declarations;
  const graph = await presentGraph(store);
  const names = namesIn([
    ...Object.values(glossary).flatMap(({ columns = [] }) => columns),
    ...consumers.flatMap(({ reads }) => reads),
    ...mappings.flatMap(({ from = [], to }) => [...from, to]),
  ]);
  const known = await KnownTables.read(graph, names);
  const doubts = new Set<string>();
  const referents = new Referents(known, (message) => doubts.add(message));
  const ofMappings = mappingJobs(declarations, referents);
  referents.learn(ofMappings.flatMap(({ inputs, outputs }) => [...inputs, ...outputs]));
  const jobs = [
    ...ofMappings,
    ...consumerJobs(declarations, referents),
    ...termJobs(declarations, referents),
  ];
  for (const doubt of doubts) warn(`${PROJECT_FILE}: ${doubt}`);
  return stateJobs(store, jobs, await graph.jobsIn(DECLARED));
}
