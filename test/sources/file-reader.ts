import { mkdirSync, readFileSync } from "node:fs";
import { expect } from "vitest";
import { file } from "../../src/sources/file/connector.ts";
import { SpoolFolder } from "../../src/sources/spool-folder.ts";
import { createProject } from "../support/project.ts";

/** Splits a CSV spool, and throws on anything that RFC 4180 forbids. */
function splitStrictly(text, delimiter) {
  const escaped = `\\x${delimiter.charCodeAt(0).toString(16).padStart(2, "0")}`;
  const field = new RegExp(`(?:"((?:[^"]|"")*)"|([^"\\r\\n${escaped}]*))([\\n${escaped}])`, "y");
  const rows = [[]];
  while (field.lastIndex < text.length) {
    const [, quoted, plain, end] = field.exec(text) ?? expect.unreachable("not strict CSV");
    rows.at(-1).push(quoted?.replaceAll('""', '"') ?? (plain || null));
    if (end === "\n") rows.push([]);
  }
  return rows.slice(0, -1);
}

/** A batch's records: objects from CSV, and JSON as text, with `#` for the number tag. */
export function recordsOf(batch) {
  if (batch.format === "parquet") return [];
  const text = readFileSync(batch.path, "utf8");
  const lines = text.split("\n").slice(0, -1);
  const isCsv = batch.format === "csv";
  const rows = isCsv ? splitStrictly(text, batch.delimiter) : lines.map((line) => line.split("\t"));
  expect(rows.length).toBe(batch.rows);
  expect(rows.every((row) => row.length === 3 + (isCsv ? batch.header.length : 1))).toBe(true);
  expect(lines.every((line) => Buffer.byteLength(line) < batch.longestRecordBytes)).toBe(true);
  return rows.map(([index, line, record, ...fields]) => ({
    place: `${batch.files[index]}:${line}#${record}`,
    row: isCsv
      ? Object.fromEntries(batch.header.map((name, at) => [name, fields[at]]))
      : fields[0].replaceAll(batch.numberTag, "#"),
  }));
}

/** A project whose `read` loads a path; with `incremental`, from where the last one stopped. */
export function createFiles(files = {}) {
  const project = createProject(files);
  const spool = project.path(".spool");
  mkdirSync(spool);
  let position;

  function open(path, options = {}, warn = () => {}) {
    const spec = { type: "file", folder: project.root, keys: { path }, options };
    return file.open(spec, { signal: new AbortController().signal, warn });
  }

  async function read(path, { incremental = false, onBatch = () => {}, ...options } = {}) {
    const warnings = [];
    const source = await open(path, options, (message) => warnings.push(message));
    const [stream] = await source.discover();
    const request = { targetTypes: [], replaces: !incremental, ...(incremental && { position }) };
    await using plan = await source.plan(stream, request);
    const batches = [];
    for (const chunk of plan.chunks) {
      for await (const batch of plan.fetch(chunk, new SpoolFolder(spool))) {
        batches.push(batch);
        onBatch(batch);
      }
    }
    position = JSON.parse(JSON.stringify(plan.position()));
    return {
      stream,
      chunks: plan.chunks,
      batches,
      position,
      warnings,
      malformed: batches.flatMap((batch) => batch.malformed ?? []),
      get rows() {
        return batches.flatMap(recordsOf).map(({ row }) => row);
      },
      get places() {
        return batches.flatMap(recordsOf).map(({ place }) => place);
      },
    };
  }

  return { ...project, open, read };
}

export function readOne(name, content, options = {}) {
  return createFiles({ [name]: content }).read(name, options);
}

export function failure(code, message, hint = /./) {
  return { code, message: expect.stringMatching(message), hint: expect.stringMatching(hint) };
}
