import { v5 } from "uuid";
import { createProject } from "../../support/project.ts";

export const DB = "postgres://db.example:5432";

/** Noon on this day of January 2020. */
export const day = (number, time = "12:00:00") =>
  `2020-01-${String(number).padStart(2, "0")}T${time}.000000Z`;

export const table = (name, facets = {}, namespace = DB) => ({ namespace, name, facets });

export const schema = (...names) => ({
  schema: { fields: names.map((name) => ({ name, type: "text" })) },
});

export const tagged = (key, value, field?) => ({ tags: { tags: [{ key, value, field }] } });

export const owned = (name) => ({ ownership: { owners: [{ name }] } });

const INDIRECT = ["FILTER", "JOIN", "GROUP_BY", "CONDITIONAL"];

/** An input of a column: `TABLE.COLUMN`, then its subtype, then `masking`. */
function inputField(text) {
  const [source, subtype = "IDENTITY", masking] = text.split(" ");
  const dot = source.lastIndexOf(".");
  const type = INDIRECT.includes(subtype) ? "INDIRECT" : "DIRECT";
  return {
    namespace: DB,
    name: source.slice(0, dot),
    field: source.slice(dot + 1),
    transformations: [{ type, subtype, masking: masking !== undefined }],
  };
}

/** Such as `fed({total: "a.net AGGREGATION"}, ["a.ok FILTER"])`. */
export function fed(columns, rows = []) {
  const fields = Object.entries(columns).map(([name, inputs]) => [
    name,
    { inputFields: [inputs].flat().map(inputField) },
  ]);
  return { columnLineage: { fields: Object.fromEntries(fields), dataset: rows.map(inputField) } };
}

const datasets = (list) => list.map((each) => (typeof each === "string" ? table(each) : each));

/** Another tool's event. By default it completes a run, which is that job's run at that time. */
export function event(job, inputs, outputs, more = {}) {
  const { type = "COMPLETE", at = day(1), run = at, facets = {}, namespace = "etl" } = more;
  return {
    eventType: type,
    eventTime: at,
    producer: "https://tool.example",
    schemaURL: "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent",
    run: { runId: v5(`${namespace} ${job} ${run}`, v5.URL) },
    job: { namespace, name: job, facets },
    inputs: datasets(inputs),
    outputs: datasets(outputs),
  };
}

export const jsonLines = (events) => events.map((each) => `${JSON.stringify(each)}\n`).join("");

export const endText = ({ name, column }) => (column == null ? name : `${name}.${column}`);

/** Edges as sorted text: `a > b`, or `a.x > b.y direct_copy`. */
export function edgeTexts({ edges }) {
  return edges
    .map(({ from, to, transformation }) =>
      [endText(from), ">", endText(to), transformation].filter(Boolean).join(" "),
    )
    .toSorted();
}

/** Adds `ask`, which gives the JSON of a command that must succeed. */
export function asking(project) {
  async function ask(...args) {
    const { code, json, stderr } = await project.json(args);
    if (code !== 0) throw new Error(`rowprint ${args.join(" ")} exited with ${code}:\n${stderr}`);
    return json;
  }
  return { ...project, ask };
}

/** A project that has imported these events. */
export async function projectWith(events, files = {}) {
  const project = asking(createProject({ "events.jsonl": jsonLines(events), ...files }));
  await project.ask("import", "events", "events.jsonl");
  return project;
}
