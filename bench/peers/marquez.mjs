import pLimit from "p-limit";
import { startMarquez } from "../../scripts/servers/marquez.mjs";
import { NAMESPACE } from "../lib/graph.mjs";

const SENDERS = 4;
const QUERY_LIMIT_MS = 60_000;

const shortName = (id) => id.slice(id.indexOf(NAMESPACE) + NAMESPACE.length + 1).replace(":", ".");

/** A job's inputs and outputs, or a column's inputs, as edges. */
function edgesOf({ type, id, inEdges, outEdges }) {
  if (type === "DATASET_FIELD")
    return inEdges.map(({ destination }) => `${shortName(destination)} > ${shortName(id)}`);
  if (type !== "JOB") return [];
  return inEdges.flatMap(({ origin }) =>
    outEdges.map(({ destination }) => `${shortName(origin)} > ${shortName(destination)}`),
  );
}

/** A running Marquez that takes events and answers lineage questions; or rejects, saying why. */
export async function marquezPeer() {
  const server = await startMarquez();
  async function post(body) {
    const headers = { "content-type": "application/json" };
    const reply = await fetch(`${server.url}/api/v1/lineage`, { method: "POST", headers, body });
    if (!reply.ok) throw new Error(`Marquez answered ${reply.status}: ${await reply.text()}`);
  }
  return {
    name: "Marquez",
    take: (events) => pLimit(SENDERS).map(events, post),
    analyse: () => server.postgres.query("analyze"),
    async ask(table, column, depth) {
      const [path, nodeId] = column
        ? ["column-lineage", `datasetField:${NAMESPACE}:${table}:${column}`]
        : ["lineage", `dataset:${NAMESPACE}:${table}`];
      const signal = AbortSignal.timeout(QUERY_LIMIT_MS);
      return (await server.get(path, { nodeId, depth }, signal)).graph.flatMap(edgesOf);
    },
    stop: server.stop,
  };
}
