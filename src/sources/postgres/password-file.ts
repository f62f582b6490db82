import { readFile, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { type Server, usesUnixSocket } from "./url.ts";

const ENTRY = new RegExp(
  `^${Array(5)
    .fill(String.raw`((?:[^:\\]|\\.)*)`)
    .join(":")}`,
);
const OPEN_TO_OTHERS = 0o077;

function unescapeField(field: string): string {
  return field.replaceAll(/\\(.)/g, "$1");
}

/** The password from libpq's password file. The driver would read it too, but warns on stderr. */
export async function passwordFromFile(server: Server): Promise<string | undefined> {
  const path = server.passwordFile ?? join(homedir(), ".pgpass");
  const file = await stat(path).catch(() => undefined);
  if (!file?.isFile()) return undefined;
  if (process.platform !== "win32" && file.mode & OPEN_TO_OTHERS) return undefined;

  const host = usesUnixSocket(server) ? "localhost" : server.host;
  const wanted = [host, String(server.port), server.database, server.user];
  for (const line of (await readFile(path, "utf8")).split(/\r?\n/)) {
    const fields = ENTRY.exec(line)?.slice(1) ?? [];
    const password = fields.pop();
    const matches = fields.every((field, i) => field === "*" || unescapeField(field) === wanted[i]);
    if (password && matches) return unescapeField(password);
  }
  return undefined;
}
