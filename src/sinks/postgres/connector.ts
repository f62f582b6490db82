import { z } from "zod";
import { postgres as source } from "../../sources/postgres/connector.ts";
import type { SinkConnector } from "../sink.ts";

export const postgres: SinkConnector = {
  keys: source.keys,
  options: z.strictObject({}),
  keysFor: (location) => source.keysFor(location),
  async open(spec, context) {
    const { PostgresSink } = await import("./sink.ts");
    return new PostgresSink(String(spec.keys["url"]), spec.folder, context);
  },
};
