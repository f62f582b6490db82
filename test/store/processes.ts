import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished } from "vitest";
import { queryOnce } from "../../scripts/servers/postgres.mjs";

const built = (path) => JSON.stringify(new URL(`../../dist/${path}`, import.meta.url).href);

const LOCKS = `select from pg_locks join pg_database d on d.oid = database
  where locktype = 'advisory' and datname = current_database()`;
const countLocks = async ({ stateUrl }) =>
  stateUrl ? (await queryOnce(stateUrl, LOCKS)).length : 0;

/**
 * Runs `body` in a process of its own, against the built code, with `project` and `input` in
 * scope. `await pause()` there resolves `paused` here, and goes on at `resume()`.
 */
export function inProcess(project, body, input = {}) {
  const script = `
    import { once } from "node:events";
    import { openStore } from ${built("store/store.js")};
    import { startRun } from ${built("pipeline/journal.js")};
    const [project, input] = JSON.parse(process.argv[1]);
    const pause = () => (process.send("paused"), once(process, "message"));
    ${body}
    process.disconnect();`;
  const child = spawn(
    process.execPath,
    ["--input-type=module", "--eval", script, JSON.stringify([project, input])],
    { stdio: ["ignore", "ignore", "inherit", "ipc"] },
  );
  onTestFinished(() => void child.kill("SIGKILL"));
  const exitCode = once(child, "exit").then(([code]) => code);
  return {
    exitCode,
    paused: once(child, "message"),
    resume: () => child.send("resume"),
    async kill() {
      const before = await countLocks(project);
      child.kill("SIGKILL");
      await exitCode;
      // A server needs a moment to notice.
      if (project.stateUrl)
        await expect.poll(() => countLocks(project), { timeout: 30_000 }).toBeLessThan(before);
    },
  };
}
