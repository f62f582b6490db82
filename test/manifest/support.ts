import { expect, vi } from "vitest";
import { loadManifest } from "../../src/manifest/load.ts";
import { sinks } from "../../src/sinks/registry.ts";
import { sources } from "../../src/sources/registry.ts";
import { createProject } from "../support/project.ts";

export const connectors = { sources, sinks };

export const FILE = "source: {type: file, path: orders.csv}\n";
export const SINK = "sink: {type: duckdb, path: out.duckdb}\n";

/** Loads `shop.yaml`, or the file named first, from a new project. */
export async function load(manifest, files = {}) {
  const all = typeof manifest === "string" ? { "shop.yaml": manifest } : manifest;
  const folder = createProject({ ...all, ...files });
  const cwd = vi.spyOn(process, "cwd").mockReturnValue(folder.root);
  try {
    const path = folder.path(Object.keys(all)[0]);
    const { project, pipeline } = await loadManifest(path, { project: folder.root }, connectors);
    return { ...pipeline, ...pipeline.tables[0], pipeline, project, root: folder.root };
  } finally {
    cwd.mockRestore();
  }
}

/** The lines of the error that a wrong manifest gives. */
export async function problemsIn(manifest, files = {}) {
  const error = await load(manifest, files).catch((thrown) => thrown);
  expect(error).toMatchObject({ name: "RowprintError", code: "manifest" });
  return error.message.split("\n");
}
