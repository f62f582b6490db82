import { psqlCopy } from "./copy.mjs";
import { dltToParquet } from "./dlt.mjs";
import { slingToParquet } from "./sling.mjs";

/** Each installs its tool, and gives a contender for a PostgreSQL table; or rejects, saying why. */
export const PEERS = {
  copy: psqlCopy,
  "dlt-pyarrow": (source) => dltToParquet(source, "pyarrow"),
  "dlt-connectorx": (source) => dltToParquet(source, "connectorx"),
  sling: slingToParquet,
};
