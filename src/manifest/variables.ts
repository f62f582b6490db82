import type { Entry, ScalarEntry } from "./entry.ts";

type Environment = Record<string, string | undefined>;

/** The escape, a variable, or an opening that is neither. */
const REFERENCE = /\$\$\{|\$\{([A-Za-z_]\w*)(?::-((?:(?!\$\{)[^}])*))?\}|\$\{/g;

/** Text that `fillVariables` turns back into exactly this text. */
export function escapeVariables(text: string): string {
  return text.replaceAll("${", () => "$${");
}

function fillScalar(entry: ScalarEntry, env: Environment): ScalarEntry {
  if (typeof entry.value !== "string" || !entry.text.includes("${")) return entry;
  const unset = new Set<string>();
  let isMalformed = false;
  const text = entry.text.replaceAll(REFERENCE, (match, name?: string, fallback?: string) => {
    if (name === undefined) {
      isMalformed ||= match === "${";
      return "${";
    }
    const value = Object.hasOwn(env, name) ? env[name] : undefined;
    if (fallback !== undefined) return value || fallback;
    if (value === undefined) unset.add(name);
    return value ?? "";
  });
  const filled = { ...entry, value: text, text, template: entry.text };
  if (isMalformed) {
    const forms = "Write ${NAME} or ${NAME:-default}, or $${ for a literal ${.";
    return { ...filled, fault: `has a malformed variable. ${forms}` };
  }
  if (unset.size === 0) return filled;
  const names = [...unset].join(" and ");
  const [which, it] = unset.size > 1 ? ["which are", "them"] : ["which is", "it"];
  const advice = `Set ${it} in the environment or in the project's .env file.`;
  return { ...filled, fault: `uses ${names}, ${which} not set. ${advice}` };
}

/** Fills `${NAME}` and `${NAME:-default}` in values. What a variable holds is never parsed. */
export function fillVariables(entry: Entry, env: Environment): Entry {
  if (entry.kind === "scalar") return fillScalar(entry, env);
  if (entry.kind === "opaque") return entry;
  if (entry.kind === "list") {
    return { ...entry, items: entry.items.map((item) => fillVariables(item, env)) };
  }
  const members = [...entry.members].map(
    ([key, member]) => [key, fillVariables(member, env)] as const,
  );
  return { ...entry, members: new Map(members) };
}
