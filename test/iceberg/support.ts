import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { embedded, ICEBERG_SINK, icebergSink, inCatalog } from "../support/iceberg.ts";
import { file, jsonLines, loading } from "../support/sinks.ts";

const DESCRIBE = `
  table = catalog.load_table(name)
  snapshot = table.current_snapshot()
  entries = [e for m in snapshot.manifests(table.io) for e in m.fetch_manifest_entry(table.io)]
  result = {
    "location": table.location(),
    "properties": table.properties,
    "fields": {f.name: [f.field_id, str(f.field_type)] for f in table.schema().fields},
    "spec": [str(f.transform) for f in table.spec().fields],
    "snapshots": [{"id": str(s.snapshot_id), "operation": s.summary.operation.value, **s.summary.additional_properties}
                  for s in sorted(table.snapshots(), key=lambda s: s.sequence_number)],
    "manifests": len(snapshot.manifests(table.io)),
    "files": [{"content": ["data", "positions", "equality"][e.data_file.content], "path": e.data_file.file_path,
               "rows": e.data_file.record_count, "partition": [str(v) for v in e.data_file.partition._data]} for e in entries],
  }`;

/** A project with an Iceberg sink, and ways to feed it and to look at it through PyIceberg. */
export function lake(sink = ICEBERG_SINK, catalogOf = embedded) {
  const p = loading(sink);
  const source = file("d/*.jsonl");
  let files = 0;
  const put = (records) =>
    p.write(`d/${String(++files).padStart(3, "0")}.jsonl`, jsonLines(...records));
  const python = (code, args = {}, table = "t") => inCatalog(catalogOf(p), table, code, args);
  return {
    ...p,
    source,
    python,
    /** Adds a file of records to the source. */
    put,
    /** Adds one, and loads it. */
    add(records, sinkKeys, rest = {}) {
      put(records);
      return p.load(source, sinkKeys, rest);
    },
    save: (sinkKeys, rest = {}) => p.write("m.json", p.manifest(source, sinkKeys, rest)),
    describe: (table = "t") => python(DESCRIBE, {}, table),
    /** Appends rows as another engine would. */
    appendTheirs: (rows, table = "t") =>
      python(
        `table = catalog.load_table(name); table.append(pa.Table.from_pylist(args["rows"], table.schema().as_arrow()))`,
        { rows },
        table,
      ),
  };
}

/** A project that loads a REST catalog, through `url` if a proxy stands before it. */
export function restLake(catalogUrl, { url = catalogUrl, ...keys } = {}, properties = {}) {
  const catalogOf = () => ({ type: "rest", uri: catalogUrl, ...properties });
  return lake(
    icebergSink("rest", () => ({ type: "iceberg", url, ...keys }), catalogOf),
    catalogOf,
  );
}

export const filesIn = (folder) =>
  readdirSync(folder.replace(/^file:\/*/, "/"), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => entry.name);

export const isCommit = ({ method, path }) =>
  method === "POST" && /\/tables\/[^/]+$|\/transactions\/commit$/.test(path);

export const json = (status, body) => ({ status, body: JSON.stringify(body) });

/**
 * Stands before a catalog. `handle` gets each request, with `forward(path?)`, and returns a reply,
 * `"drop"` to cut the connection, or nothing to let the request through.
 */
export async function catalogProxy(target, handle) {
  const seen = [];
  async function answer(incoming, outgoing) {
    const { method, url: path, headers } = incoming;
    const body = await text(incoming);
    const forward = async (to = path) => {
      const reply = await fetch(target + to, {
        method,
        body: body || undefined,
        headers: { "content-type": "application/json" },
      });
      return { status: reply.status, body: await reply.text() };
    };
    const call = { method, path, headers, body, forward };
    seen.push(call);
    const reply = (await handle?.(call)) ?? (await forward());
    if (reply === "drop") outgoing.destroy();
    else
      outgoing
        .writeHead(reply.status, { "content-type": "application/json", ...reply.headers })
        .end(reply.body);
  }
  const server = createServer((incoming, outgoing) => void answer(incoming, outgoing));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return { url: `http://127.0.0.1:${server.address().port}`, seen };
}

export const merging = (options = {}) => ({
  strategy: { mode: "incremental_merge", unique_key: "id" },
  options,
});
export const appending = (options = {}) => ({ strategy: { mode: "incremental_append" }, options });
export const NESTED = { normalization: { nested: { enabled: true } } };
export const contents = ({ files }) => files.map(({ content }) => content).toSorted();
