import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { createProject } from "../support/project.ts";

export const urn = (platform, name, env = "PROD") =>
  `urn:li:dataset:(urn:li:dataPlatform:${platform},${name},${env})`;

const plain = ({ entityUrn, aspectName, changeType, aspect }) => ({
  urn: entityUrn,
  name: aspectName,
  changeType,
  value: aspect.json ?? JSON.parse(aspect.value),
});

export const readProposals = (path) => JSON.parse(readFileSync(path, "utf8")).map(plain);

/** The values of one aspect, for the entities whose URN has this text. */
export const aspects = (proposals, name, part = "") =>
  proposals.filter((it) => it.name === name && it.urn.includes(part)).map(({ value }) => value);

export const softDeleted = (proposals) =>
  proposals.flatMap((it) => (it.name === "status" && it.value.removed ? it.urn : []));

/**
 * Stands where GMS would, on loopback. It keeps each request, and shows the aspects put in `stored`.
 * `handle` may answer in its place, with `{status, headers, body}`.
 */
export async function recorder(handle?) {
  const [requests, proposals, stored] = [[], [], new Map()];
  function usual({ method, path, body }) {
    if (path === "/config") return { body: { noCode: "true", versions: {} } };
    if (method === "POST" && path.startsWith("/aspects?action=ingestProposal")) {
      const sent = JSON.parse(body);
      proposals.push(...(sent.proposals ?? [sent.proposal]).map(plain));
      return { body: { value: "success" } };
    }
    const [, entity = "", name] = /^\/aspects\/(.*)\?aspect=(\w+)/.exec(path) ?? [];
    const aspect = stored.get(`${decodeURIComponent(entity)} ${name}`);
    return aspect
      ? { body: { version: 0, aspect: { "com.linkedin.Any": aspect } } }
      : { status: 404 };
  }
  async function answer(incoming, outgoing) {
    const { method, url: path, headers } = incoming;
    const request = { method, path, headers, body: await text(incoming) };
    requests.push(request);
    const { status = 200, body = {}, ...reply } = (await handle?.(request)) ?? usual(request);
    outgoing
      .writeHead(status, reply.headers)
      .end(typeof body === "string" ? body : JSON.stringify(body));
  }
  const server = createServer((incoming, outgoing) => void answer(incoming, outgoing));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  const url = `http://127.0.0.1:${server.address().port}`;
  /** The proposals since the last call. */
  const take = () => proposals.splice(0);
  return { url, requests, stored, take };
}

const COLUMNS = { id: { data_type: "bigint", primary_key: true }, _dlt_id: { data_type: "text" } };

/** The files of a dlt pipeline in `pipes/`. `loads` maps an id to `loaded` or `aborted`. */
export function pipelineFiles(name, { tables = ["t"], destination = "bigquery", loads = {} } = {}) {
  const packages = Object.entries(loads).flatMap(([id, ending]) => [
    [`load/loaded/${id}/package_completed.json`, ending],
    [
      `load/loaded/${id}/${ending === "loaded" ? "completed" : "failed"}_jobs/${tables[0]}.a.0.jsonl`,
      "",
    ],
  ]);
  const described = tables.map((table) => [table, { resource: table, columns: COLUMNS }]);
  const files = [
    [
      "state.json",
      {
        dataset_name: `${name}_data`,
        destination_type: `dlt.destinations.${destination}`,
        schema_names: [name],
      },
    ],
    [`schemas/${name}.schema.json`, { name, tables: Object.fromEntries(described) }],
    ...packages,
  ];
  return Object.fromEntries(files.map(([path, content]) => [`pipes/${name}/${path}`, content]));
}

/** A project that is also the home folder, so that no developer's dlt settings are read. */
export function dltProject(files = {}) {
  const project = createProject(files);
  const home = { HOME: project.root };
  return {
    ...project,
    cli: (args, env = {}) => project.cli(args, { ...home, ...env }),
    json: (args, env = {}) => project.json(args, { ...home, ...env }),
  };
}
