import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { BIN } from "../../scripts/lib/paths.mjs";
import { startPostgres } from "../../scripts/servers/postgres.mjs";
import { edgeTexts, openReader } from "../lib/graph-reader.mjs";
import { layeredGraph } from "../lib/graph.mjs";
import { measureInTurn, median } from "../lib/measure.mjs";
import { formatCount, printTable, reportResults } from "../lib/report.mjs";
import { marquezPeer } from "../peers/marquez.mjs";

const DEPTH = 10;
const LIMIT_MS = 200;
const WARM_UPS = 3;
const LEVELS = { "By dataset": undefined, "By column": 0 };

const load = () => loadavg()[0].toFixed(1);

async function timed(work) {
  const [start, used] = [performance.now(), process.cpuUsage()];
  const result = await work();
  const { user, system } = process.cpuUsage(used);
  return { result, ms: performance.now() - start, cpuMs: (user + system) / 1000 };
}

function verdict(found, { edges }) {
  const distinct = new Set(found);
  const missing = [...edges].filter((edge) => !distinct.has(edge)).length;
  const isExact = missing === 0 && distinct.size === edges.size;
  return isExact ? "correct" : `${missing} edges missing of ${edges.size}, in ${distinct.size}`;
}

/** Runs `import events` in a new project. It prints every edge, which goes to nowhere. */
async function importInto(root, graph, tables, stateUrl) {
  await graph.write(join(root, "events.jsonl"), tables);
  if (stateUrl) await writeFile(join(root, "rowprint.yaml"), `state: {url: "${stateUrl}"}`);
  const args = [
    process.execPath,
    BIN,
    "import",
    "events",
    join(root, "events.jsonl"),
    "--project",
    root,
  ];
  const edges = formatCount(tables.length * (graph.edgesPerEvent + 2));
  const contender = {
    prepare: () => ({ command: "sh", args: ["-c", 'exec "$@" 2>&1 >/dev/null', "sh", ...args] }),
    check: (_folder, said) => (said.includes(`${edges} edges`) ? [] : [said]),
  };
  const [result] = await measureInTurn([contender], { repeats: 1, warmUp: false });
  if (result.problems.length > 0) throw new Error(`The import is wrong: ${result.problems[0]}`);
  return result;
}

async function compareQueries(readers, graph, table, repeats) {
  const results = [];
  for (const [level, column] of Object.entries(LEVELS)) {
    const expected = graph.upstream({ table, column }, DEPTH);
    for (const { name, ask } of readers) {
      const runs = [];
      for (let round = 0; round < WARM_UPS + repeats; round++)
        runs.push(await timed(() => ask(graph.name(table), graph.columnNames[column], DEPTH)));
      const times = runs.slice(WARM_UPS).map(({ ms }) => ms);
      results.push({
        level,
        size: expected.edges.size,
        name,
        times,
        cpuMs: median(runs.slice(WARM_UPS).map(({ cpuMs }) => cpuMs)),
        outcome: verdict(runs.at(-1).result, expected),
        load: load(),
      });
    }
  }
  printTable(
    `Upstream to depth ${DEPTH}, from a running process`,
    ["Query", "Edges", "Tool", "Median ms", "Range ms", "Own CPU ms", "Load", "Result"],
    results.map(({ level, size, name, times, cpuMs, outcome, load: busy }) => [
      level,
      formatCount(size),
      name,
      median(times).toFixed(0),
      `${Math.min(...times).toFixed(0)} to ${Math.max(...times).toFixed(0)}`,
      cpuMs.toFixed(0),
      busy,
      outcome,
    ]),
  );
  if (results.some(({ name, outcome }) => name.startsWith("rowprint") && outcome !== "correct"))
    throw new Error("rowprint's result is wrong");
  return results;
}

async function wholeCommands(root, graph, table, repeats) {
  const contenders = Object.entries(LEVELS).map(([name, column]) => {
    const args = [
      BIN,
      "lineage",
      graph.name(table),
      "--direction",
      "up",
      "--depth",
      String(DEPTH),
      "--json",
      "--project",
      root,
    ];
    if (column !== undefined) args.push("--column", graph.columnNames[column]);
    const expected = graph.upstream({ table, column }, DEPTH);
    return {
      name,
      prepare: () => ({ command: process.execPath, args }),
      check: (_folder, stdout) =>
        [verdict(edgeTexts(JSON.parse(stdout)), expected)].filter((each) => each !== "correct"),
    };
  });
  reportResults("The same as whole commands", await measureInTurn(contenders, { repeats }));
}

function printIntake(title, graph, { length }, results) {
  printTable(
    `${title}: ${formatCount(length)} events with ${formatCount(length * graph.edgesPerEvent)} column edges`,
    ["Tool", "Seconds", "Events a second", "Peak MB", "Load"],
    results.map(({ name, seconds, megabytes, load: busy }) => [
      name,
      seconds.toFixed(1),
      (length / seconds).toFixed(1),
      megabytes?.toFixed(0) ?? "",
      busy,
    ]),
  );
}

/** Fills each kind of store with the events of these tables. */
async function fillStores(graph, tables, folder, opened) {
  const postgres = await opened(startPostgres());
  const stores = [];
  for (const [store, url] of [["SQLite"], ["PostgreSQL", postgres.url]]) {
    const [name, root] = [`rowprint on ${store}`, await mkdtemp(join(folder, store))];
    const cost = await importInto(root, graph, tables, url);
    stores.push({ ...cost, ...(await opened(openReader(name, root, url))), root, load: load() });
  }
  await postgres.query("analyze");
  return stores;
}

async function wholeGraph({ datasets, repeats }, folder, opened) {
  const graph = layeredGraph(datasets);
  const table = graph.filled.at(-1);
  const stores = await fillStores(graph, graph.filled, folder, opened);
  printIntake(`${formatCount(datasets)} datasets`, graph, graph.filled, stores);
  const results = await compareQueries(stores, graph, table, repeats);
  await wholeCommands(stores[0].root, graph, table, repeats);
  return results.map(({ level, name, times }) => ({
    goal: `${level}, ${name}: depth ${DEPTH} in under ${LIMIT_MS} ms`,
    measured: `${median(times).toFixed(0)} ms`,
    met: median(times) < LIMIT_MS,
  }));
}

/** Marquez would take an hour over it all. Each tool gets a narrower graph, and of that only what the queries read. */
async function besideMarquez({ datasets, repeats }, folder, opened) {
  const marquez = await opened(marquezPeer()).catch((error) =>
    console.log(`Marquez is left out: ${error.message}`),
  );
  if (!marquez) return;
  const graph = layeredGraph(datasets / 10);
  const table = graph.filled.at(-1);
  const { tables } = graph.upstream({ table }, DEPTH);
  const stores = await fillStores(graph, tables, folder, opened);
  const events = tables.map(graph.eventOf);
  const { ms } = await timed(() => marquez.take(events));
  await marquez.analyse();
  const tools = [...stores, { ...marquez, seconds: ms / 1000, load: load() }];
  printIntake("Beside Marquez", graph, tables, tools);
  await compareQueries(tools, graph, table, repeats);
}

export async function run(options) {
  const folder = await mkdtemp(join(tmpdir(), "rowprint-bench-"));
  const running = [];
  async function opened(starting) {
    running.unshift(await starting);
    return running[0];
  }
  try {
    const targets = await wholeGraph(options, folder, opened);
    await besideMarquez(options, folder, opened);
    return targets;
  } finally {
    for (const each of running) await each.stop();
    await rm(folder, { recursive: true, force: true });
  }
}
