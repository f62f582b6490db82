import { isInstant } from "../model/types.ts";
import { forElementsToo } from "../shape/faults.ts";

/** DuckDB would write these as numbers that every other reader takes for real times. */
export const limit = forElementsToo(({ type }, value) => {
  if (isInstant(type))
    return [{ when: `isinf(${value})`, reason: "Parquet has no infinite date or time" }];
  return type === "time"
    ? [{ when: `${value} = time '24:00:00'`, reason: "Parquet has no time 24:00:00" }]
    : [];
});
