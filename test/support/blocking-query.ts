import { MessageChannel, receiveMessageOnPort, Worker } from "node:worker_threads";

const SERVER_SCRIPT = new URL("../../scripts/servers/postgres.mjs", import.meta.url).href;
const TIMEOUT_MS = 60_000;

const THREAD = `
  require("node:worker_threads").parentPort.on("message", async ({ url, sql, port, done }) => {
    try {
      await (await import("${SERVER_SCRIPT}")).queryOnce(url, sql);
    } catch (error) {
      port.postMessage(String(error));
    }
    Atomics.store(done, 0, 1);
    Atomics.notify(done, 0);
  });`;

let thread;

/** Runs a statement in PostgreSQL from another thread, and blocks this one until it has ended. */
export function queryBlocking(url, sql) {
  thread ??= new Worker(THREAD, { eval: true, execArgv: [] });
  thread.unref();
  const { port1: failures, port2: port } = new MessageChannel();
  const done = new Int32Array(new SharedArrayBuffer(4));
  thread.postMessage({ url, sql, port, done }, [port]);
  const isLate = Atomics.wait(done, 0, 0, TIMEOUT_MS) === "timed-out";
  const failure = isLate ? "no answer" : receiveMessageOnPort(failures)?.message;
  failures.close();
  if (failure) throw new Error(`${sql} failed: ${failure}`);
}
