import { build } from "./lib/build.mjs";
import { runOrExit } from "./lib/commands.mjs";
import { tool } from "./lib/paths.mjs";

await build();
// Imported only now, since the build installs the drivers that it needs.
const { installPeers } = await import("./lib/peers.mjs");
await installPeers();
runOrExit(tool("vitest"), ["run", ...process.argv.slice(2)]);
