import { build } from "./lib/build.mjs";
import { runOrExit } from "./lib/commands.mjs";
import { condaBin } from "./lib/conda.mjs";
import { tool } from "./lib/paths.mjs";
import { readersPython } from "./lib/readers.mjs";

await build();
// Installed here, so that a slow download does not count against one test's time limit.
await readersPython().catch((error) => {
  if (process.env.CI === "true") throw error;
  console.warn(`No Python readers, so the tests that need them will fail. ${error.message}`);
});
await condaBin("mongodb").catch((error) => {
  if (process.env.CI === "true") throw error;
  console.warn(`No MongoDB, so the tests that need it will fail. ${error.message}`);
});
runOrExit(tool("vitest"), ["run", ...process.argv.slice(2)]);
