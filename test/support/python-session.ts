import { spawn } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";

const KEPT_LOG_CHARACTERS = 8000;

/** Lets code be indented as the test around it is. */
function dedent(code) {
  const margin = /^ *(?=\S)/m.exec(code)?.[0] ?? "";
  return code.replaceAll(new RegExp(`^${margin}`, "gm"), "");
}

/**
 * A Python process for code whose imports are slow. It keeps this process alive only during a call,
 * and ends when this process does.
 */
export function startPythonSession(python, { env = {}, cwd = process.cwd() } = {}) {
  const child = spawn(python, ["-I", "-Xutf8", join(import.meta.dirname, "python-session.py")], {
    cwd,
    env: { ...process.env, AWS_EC2_METADATA_DISABLED: "true", ...env },
    stdio: ["pipe", "ignore", "pipe", "pipe"],
  });
  const [requests, , errors, replies] = child.stdio;
  const waiting = [];
  let log = "";
  let ending;

  errors.setEncoding("utf8").on("data", (text) => (log = (log + text).slice(-KEPT_LOG_CHARACTERS)));
  // A write fails only if the process has gone, which `ended` reports.
  requests.on("error", () => {});
  const ended = new Promise((resolve) => {
    child.on("error", resolve).on("exit", (code, signal) => resolve(signal ?? code));
  }).then((reason) => {
    ending = new Error(`Python ended with ${String(reason)}:\n${log}`);
    for (const { reject } of waiting.splice(0)) reject(ending);
  });
  createInterface({ input: replies }).on("line", (line) => {
    const { result, traceback } = JSON.parse(line);
    const call = waiting.shift();
    if (waiting.length === 0) child.unref();
    if (traceback) call?.reject(new Error(traceback));
    else call?.resolve(result);
  });
  for (const handle of [child, requests, errors, replies]) handle.unref();

  return {
    /**
     * Runs `code` with `args` in scope, and gives its variable `result`. Bytes come as hex, and other
     * values that JSON lacks as their `str`. Only the dictionary `kept` lasts to the next call.
     */
    run: (code, args = {}) =>
      new Promise((resolve, reject) => {
        if (ending) throw ending;
        requests.write(`${JSON.stringify({ code: dedent(code), args })}\n`);
        waiting.push({ resolve, reject });
        child.ref();
      }),
    async stop() {
      child.ref();
      requests.end();
      await ended;
    },
  };
}
