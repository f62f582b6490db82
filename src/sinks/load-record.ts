import { z } from "zod";
import { type Load, LOAD_FIELDS } from "../model/load.ts";

/** A ledger row as a sink gives it back. */
export const LoadRecord = z.custom<Load>(
  (value) =>
    typeof value === "object" &&
    value !== null &&
    Object.keys(LOAD_FIELDS).every((field) => field in value),
  "not a ledger row",
);
