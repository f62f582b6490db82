import { inject } from "vitest";

/** The URL of a server that global-setup.ts provides to all test files. */
export function sharedServerUrl(name) {
  const { url, problem } = inject("servers")[name];
  if (!url) throw new Error(`This test needs a ${name} server. ${problem}`);
  return url;
}
