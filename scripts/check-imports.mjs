// Usage: check-imports.mjs [FOLDER], where FOLDER holds src/ and defaults to the checkout.
import { spawnSync } from "node:child_process";
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { ROOT, tool } from "./lib/paths.mjs";

/** What is in src/, in order. Each may import its own line and the lines above it. */
const LAYERS = [
  ["model"],
  ["manifest"],
  ["engine"],
  ["storage"],
  ["sources"],
  ["shape"],
  ["strategies"],
  ["sinks"],
  ["store"],
  ["lineage"],
  ["pipeline"],
  ["catalogs"],
  ["server", "cluster", "cli", "index.ts"],
];

const root = resolve(process.argv[2] ?? ROOT);

/** One rule for each depth, because `../store` names src/store only from src/FOLDER/. */
function overridesFor(folder, later) {
  const depths = new Set(
    readdirSync(join(root, "src", folder), { recursive: true }).map(
      (path) => path.split("/").length,
    ),
  );
  return [...depths].map((depth) => {
    const group = later
      .map((name) => "../".repeat(depth) + name)
      .flatMap((path) => [path, `${path}/**`]);
    const message = `src/${folder} may import only the folders above it in scripts/check-imports.mjs.`;
    return {
      files: [`src/${folder}/${"*/".repeat(depth - 1)}*.ts`],
      rules: { "no-restricted-imports": ["error", { patterns: [{ group, message }] }] },
    };
  });
}

const overrides = [];
for (const name of readdirSync(join(root, "src"))) {
  const layer = LAYERS.findIndex((names) => names.includes(name));
  const later = LAYERS.slice(layer + 1).flat();
  if (layer === -1) {
    console.error(`src/${name} has no place in the order. Add it to scripts/check-imports.mjs.`);
    process.exit(1);
  }
  if (later.length > 0) overrides.push(...overridesFor(name, later));
}

// oxlint resolves an override's globs from the folder of the configuration file.
const configFile = join(root, `.oxlint-imports-${process.pid}.json`);
const config = {
  plugins: ["import"],
  categories: { correctness: "off" },
  rules: { "import/no-cycle": "error" },
  overrides,
};
writeFileSync(configFile, JSON.stringify(config));
const lint = spawnSync(tool("oxlint"), ["--config", configFile, "src"], {
  cwd: root,
  stdio: "inherit",
});
rmSync(configFile);
process.exitCode = lint.status ?? 1;
