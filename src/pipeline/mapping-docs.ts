import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { listFolder } from "../engine/durable.ts";
import { labelsFor } from "../lineage/formats/labels.ts";
import {
  csvOf,
  type IndexEntry,
  indexOf,
  MARKER,
  markdownOf,
} from "../lineage/formats/mapping-documents.ts";
import type { Graph } from "../lineage/graph/graph.ts";
import { type MappingSheet, mappingSheets } from "../lineage/graph/mapping-sheets.ts";
import { shownPath } from "../manifest/text-file.ts";
import { type Dataset, nameOf } from "../model/dataset.ts";
import { messageOf, RowprintError } from "../model/errors.ts";

const INDEX = "index";

export interface DocsResult {
  folder: string | null;
  files: string[];
  tables: number;
  problems: (Dataset & MappingSheet["problems"][number])[];
}

/** A folder of pages, in which only rowprint's own are replaced or removed. */
class Pages {
  readonly written: string[] = [];
  readonly #folder: string;
  readonly #taken = new Set<string>();
  readonly #stale = new Set<string>();

  private constructor(folder: string) {
    this.#folder = folder;
  }

  static async open(folder: string): Promise<Pages> {
    const pages = new Pages(folder);
    await mkdir(folder, { recursive: true });
    const names = await listFolder(folder);
    for (const name of names.filter((each) => each.endsWith(".md")))
      if ((await readFile(join(folder, name), "utf8").catch(() => "")).startsWith(MARKER))
        pages.#stale.add(name.slice(0, -3));
    for (const stem of names.map((name) => name.replace(/\.(md|csv)$/, "")))
      if (!pages.#stale.has(stem)) pages.#taken.add(stem.toLowerCase());
    return pages;
  }

  /** A name for a page that is safe on any file system, and is nobody else's. */
  claim(title: string): string {
    const plain =
      title
        .replaceAll(/[^\p{L}\p{N}._-]+/gu, "_")
        .slice(-60)
        .replace(/^[._-]+/, "") || "table";
    let stem = plain;
    for (let number = 2; this.#taken.has(stem.toLowerCase()); number++) stem = `${plain}-${number}`;
    this.#taken.add(stem.toLowerCase());
    this.#stale.delete(stem);
    return stem;
  }

  async write(name: string, text: string): Promise<void> {
    await writeFile(join(this.#folder, name), text);
    this.written.push(name);
  }

  async removeStale(): Promise<void> {
    for (const stem of this.#stale)
      for (const extension of ["md", "csv"])
        await rm(join(this.#folder, `${stem}.${extension}`), { force: true });
  }
}

async function document(graph: Graph, root: string, folder: string | null): Promise<DocsResult> {
  const label = labelsFor((await graph.datasets()).values(), root);
  const pages = folder === null ? undefined : await Pages.open(folder);
  const index = pages?.claim(INDEX);
  const entries: IndexEntry[] = [];
  const problems: DocsResult["problems"] = [];
  for await (const sheet of mappingSheets(graph)) {
    const { table, owner } = sheet;
    for (const problem of sheet.problems) problems.push({ ...nameOf(table), ...problem });
    const file = pages?.claim(label(table)) ?? "";
    entries.push({
      title: label(table),
      file,
      layer: table.layer,
      owner,
      problems: sheet.problems.length,
    });
    await pages?.write(`${file}.md`, markdownOf(sheet, label));
    await pages?.write(`${file}.csv`, csvOf(sheet, label));
  }
  await pages?.write(`${index}.md`, indexOf(entries));
  await pages?.removeStale();
  return { folder, files: pages?.written ?? [], tables: entries.length, problems };
}

/** Checks each table's mapping and, given a folder, writes it there. */
export function documentMappings(
  graph: Graph,
  root: string,
  folder: string | null,
): Promise<DocsResult> {
  return document(graph, root, folder).catch((cause: unknown) => {
    if (!(cause instanceof Error && "syscall" in cause)) throw cause;
    throw new RowprintError(
      "usage",
      `Cannot write to ${shownPath(folder ?? root)}: ${messageOf(cause)}`,
      {
        hint: "Give --out a folder that you may write to.",
        cause,
      },
    );
  });
}
