import { build } from "./lib/build.mjs";
import { runOrExit } from "./lib/commands.mjs";
import { BIN } from "./lib/paths.mjs";

await build();
runOrExit(process.execPath, [BIN, "demo", ...process.argv.slice(2)]);
