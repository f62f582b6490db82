import { insertOnly, type Strategy } from "./strategy.ts";

export const fullRefresh: Strategy = {
  replaces: true,
  needsKey: false,
  operation: "read",
  reads: () => undefined,
  apply: ({ staged }) => Promise.resolve(insertOnly(staged)),
};
