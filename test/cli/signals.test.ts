import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test, vi } from "vitest";

const SIGNALS_MODULE = new URL("../../dist/cli/signals.js", import.meta.url).href;

test("a further signal ends a process whose cancel is stuck", async () => {
  const script = `import { cancelOnSignals } from ${JSON.stringify(SIGNALS_MODULE)};
    cancelOnSignals(() => console.log("cancelling"));
    setInterval(() => {}, 1000);
    console.log("ready");`;
  const child = spawn(process.execPath, ["--input-type=module", "-e", script]);
  onTestFinished(() => void child.kill("SIGKILL"));
  await once(child.stdout, "data");

  child.kill("SIGTERM");
  expect(String(await once(child.stdout, "data"))).toBe("cancelling\n");
  await vi.waitFor(
    () => {
      child.kill("SIGINT");
      expect(child.signalCode).toBe("SIGINT");
    },
    { timeout: 45_000 },
  );
});
