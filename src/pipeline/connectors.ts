import { sinks } from "../sinks/registry.ts";
import { sources } from "../sources/registry.ts";

/** What the manifest's parser is handed. Loads no driver. */
export const connectors = { sources, sinks };

export function connectorOf<T>(registry: Record<string, T>, type: string): T {
  const connector = registry[type];
  // The manifest was checked against the same registry.
  if (!connector) throw new Error(`No connector is registered as ${type}`);
  return connector;
}
