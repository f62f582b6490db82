import { file, jsonLines } from "./sinks.ts";

export const inserted = (after, source = {}) => ({ op: "c", before: null, after, source });
export const updated = (after, before = null, source = {}) => ({ op: "u", before, after, source });
export const deleted = (before, source = {}) => ({ op: "d", before, after: null, source });
export const truncated = (source = {}) => ({ op: "t", source });

export const CHANGE_LOG = file("log/*.jsonl", { format: "debezium" });

/** A function that adds a file of envelopes to the log, and loads it. */
export function feeding(p, sinkKeys) {
  let files = 0;
  return (...envelopes) => {
    p.write(`log/${String(++files).padStart(3, "0")}.jsonl`, jsonLines(...envelopes));
    return p.load(CHANGE_LOG, sinkKeys);
  };
}
