import { inChunks } from "../model/lists.ts";
import { stream } from "./lists.ts";
import type { Session } from "./session.ts";
import { escapeJson } from "./terminal/escape.ts";

const BATCH_ITEMS = 1000;

const jsonAt = (value: unknown, indent: string) =>
  escapeJson(JSON.stringify(value, null, 2)).replaceAll("\n", `\n${indent}`);

async function streamValue(value: unknown, indent: string, session: Session): Promise<void> {
  if (Array.isArray(value) && value.length > 0) {
    let before = "[";
    for (const batch of inChunks(value, BATCH_ITEMS)) {
      await stream(before + jsonAt(batch, indent).slice(1, -indent.length - 2), session);
      before = ",";
    }
    await stream(`\n${indent}]`, session);
  } else if (typeof value === "object" && value !== null && Object.keys(value).length > 0) {
    let before = "{";
    for (const [key, member] of Object.entries(value)) {
      await stream(`${before}\n${indent}  ${jsonAt(key, "")}: `, session);
      await streamValue(member, `${indent}  `, session);
      before = ",";
    }
    await stream(`\n${indent}}`, session);
  } else {
    await stream(jsonAt(value ?? null, indent), session);
  }
}

/** As `Session.printJson`, in parts: a million edges are more than one string can hold. */
export async function printLongJson(document: object, session: Session): Promise<void> {
  await streamValue(document, "", session);
  await stream("\n", session);
}
