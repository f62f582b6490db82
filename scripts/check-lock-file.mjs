import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./lib/paths.mjs";

const { packages } = JSON.parse(readFileSync(join(ROOT, "package-lock.json"), "utf8"));
for (const [path, { resolved }] of Object.entries(packages)) {
  if (!resolved) continue;
  console.error(`package-lock.json ties ${path} to one registry. Run npm install to rewrite it.`);
  process.exitCode = 1;
}
