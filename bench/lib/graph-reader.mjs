import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { ROOT } from "../../scripts/lib/paths.mjs";

const built = (path) => import(pathToFileURL(join(ROOT, "dist", path)).href);

const textOf = ({ name, column }) => (column === null ? name : `${name}.${column}`);

export const edgeTexts = ({ edges }) =>
  edges.map(({ from, to }) => `${textOf(from)} > ${textOf(to)}`);

/** Answers as `rowprint lineage` does, but from a store that stays open, as a server's would. */
export async function openReader(name, root, stateUrl) {
  const { findEnd } = await built("cli/graphs.js");
  const { lineageOf } = await built("lineage/graph/view.js");
  const { presentGraph } = await built("lineage/statements.js");
  const { openStore } = await built("store/store.js");
  const store = await openStore({ root, stateFolder: join(root, ".rowprint"), stateUrl });
  return {
    name,
    async ask(table, column, depth) {
      const graph = await presentGraph(store);
      const start = await findEnd(graph, table, column);
      const { view } = await lineageOf(graph, { start, directions: ["up"], depth });
      // Marquez's answer is written as JSON and parsed too.
      return edgeTexts(JSON.parse(JSON.stringify(view)));
    },
    stop: () => store[Symbol.asyncDispose](),
  };
}
