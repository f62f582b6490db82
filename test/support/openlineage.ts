import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import addFormats from "ajv-formats";
import { Ajv2020 } from "ajv/dist/2020.js";

const SPEC = fileURLToPath(new URL("../../../shared/data/openlineage/spec", import.meta.url));
const CORE = "https://openlineage.io/spec/2-0-2/OpenLineage.json";

const TRACE_CORRELATION = {
  $id: "urn:rowprint:facets:1-0-0:TraceCorrelationRunFacet",
  allOf: [{ $ref: `${CORE}#/$defs/RunFacet` }],
  properties: {
    trace_id: { type: "string", pattern: "^[0-9a-f]{32}$" },
    span_id: { type: "string", pattern: "^[0-9a-f]{16}$" },
  },
  required: ["trace_id", "span_id"],
};

/** These say all that they have to by being there. */
const MARKS = [
  ["rowprint_declared", "RowprintDeclaredRunFacet", "RunFacet"],
  ["rowprint_retired", "RowprintRetiredJobFacet", "JobFacet"],
].map(([key, name, kind]) => ({
  $id: `urn:rowprint:facets:1-0-0:${name}`,
  allOf: [{ $ref: `${CORE}#/$defs/${kind}` }],
  properties: { [key]: {} },
}));

/** Skips the test whose context this is, saying why, if the specification is not at hand. */
export function skipWithoutSpec({ skip }) {
  skip(!existsSync(SPEC), `OpenLineage's JSON Schemas are not in ${SPEC}`);
}

let loaded;

function loadSpec() {
  const read = (...parts) => JSON.parse(readFileSync(join(SPEC, ...parts), "utf8"));
  const ajv = addFormats(new Ajv2020({ strict: false, allErrors: true }));
  const facets = readdirSync(join(SPEC, "facets"))
    .map((name) => read("facets", name))
    .concat(MARKS);
  ajv.addSchema([read("OpenLineage.json"), ...facets, TRACE_CORRELATION]);
  const keys = new Map(facets.map(({ $id, properties }) => [$id, Object.keys(properties ?? {})]));
  return { ajv, keys: keys.set(TRACE_CORRELATION.$id, ["traceCorrelation"]) };
}

/** Each place that holds facets, with the ending that the names of their schemas have. */
function facetGroups({ run, job, inputs = [], outputs = [] }) {
  return [
    [run?.facets, "RunFacet"],
    [job?.facets, "JobFacet"],
    ...[...inputs, ...outputs].map(({ facets }) => [facets, "DatasetFacet"]),
    ...inputs.map(({ inputFacets }) => [inputFacets, "InputDatasetFacet"]),
    ...outputs.map(({ outputFacets }) => [outputFacets, "OutputDatasetFacet"]),
  ];
}

/** What is wrong with these events, or with any facet in them, by the specification's schemas. */
export function openLineageFaults(events) {
  const { ajv, keys } = (loaded ??= loadSpec());
  const check = (url, value, label) => {
    const validate = ajv.getSchema(url);
    if (!validate) return [`${label}: unknown schema ${url}`];
    return validate(value) ? [] : [`${label}: ${ajv.errorsText(validate.errors)}`];
  };
  const checkFacet = (key, facet, kind) => {
    const url = String(facet["_schemaURL"]);
    // The assertions are an input facet, though their name does not say so.
    const isOfKind = url.replaceAll("AssertionsDataset", "AssertionsInputDataset").endsWith(kind);
    const isInPlace = isOfKind && keys.get(url.split("#")[0])?.includes(key);
    return isInPlace ? check(url, facet, key) : [`${key}: ${url} is not its ${kind} schema`];
  };
  return events.flatMap((event) =>
    [
      ...check(CORE, event, "event"),
      ...check(String(event.schemaURL), event, "event"),
      ...facetGroups(event).flatMap(([facets = {}, kind]) =>
        Object.entries(facets).flatMap(([key, facet]) => checkFacet(key, facet, kind)),
      ),
    ].map((fault) => `${event.eventType} ${event.job?.name}: ${fault}`),
  );
}

/** Events as `START shop.orders`. */
export function outline(events) {
  return events.map(({ eventType, job }) => `${eventType} ${job.name}`);
}
