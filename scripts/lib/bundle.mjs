import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "rolldown";
import { BIN, ROOT } from "./paths.mjs";

const DIST = join(ROOT, "dist");

/**
 * Replaces the compiled bin with a bundle. Node takes longer to load the thousand small modules of
 * our dependencies than a small load takes to run. The library stays unbundled.
 */
export async function bundleBin() {
  const { output } = await build({
    input: BIN,
    platform: "node",
    external: ["@duckdb/node-bindings", "@photostructure/sqlite", "@polyglot-sql/sdk", "pg-native"],
    output: {
      dir: DIST,
      // Two folders deep, like the sources, which find package.json and examples/ from there.
      entryFileNames: "cli/main.js",
      chunkFileNames: "bundle/[name]-[hash].js",
    },
  });
  writeLicences(output.flatMap((chunk) => chunk.moduleIds ?? []));
}

function writeLicences(modules) {
  const folders = new Set(
    modules.flatMap((id) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/u.exec(id) ?? []),
  );
  const notices = [...folders]
    .toSorted((a, b) => a.localeCompare(b))
    .map((folder) => {
      const { name, version, license } = JSON.parse(
        readFileSync(join(folder, "package.json"), "utf8"),
      );
      const file = readdirSync(folder).find((each) => /^licen[cs]e/iu.test(each));
      return `${name} ${version} (${license})\n\n${file ? readFileSync(join(folder, file), "utf8") : ""}`;
    });
  writeFileSync(join(DIST, "bundle/LICENCES.txt"), notices.join("\n\n"));
}
