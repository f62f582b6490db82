// Runs one server for the process that forked this one. However that process ends, even by
// SIGKILL, the channel closes, and the server and its folder go with it.
import { spawn } from "node:child_process";
import { openSync, rmSync } from "node:fs";

const { command, args, folder, account, stopSignal, logFile } = JSON.parse(process.argv[2]);
const log = openSync(logFile, "a");
const server = spawn(command, args, { ...account, cwd: folder, stdio: ["ignore", log, log] });

const stop = () => server.kill(stopSignal);
process.on("message", stop).on("disconnect", stop).on("SIGTERM", stop);
if (!process.connected) stop();

server.on("error", (error) => console.error(error.message));
server.on("close", () => {
  if (!process.connected) rmSync(folder, { recursive: true, force: true });
  process.exit();
});
