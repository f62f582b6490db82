import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { ConnectionOptions } from "node:tls";
import { messageOf, RowprintError } from "../../model/errors.ts";
import { type Server, type TlsSettings, usesUnixSocket } from "./url.ts";

/** TLS options, or false for none. */
export type Transport = ConnectionOptions | false;

/** The ways to connect that `sslmode` allows, in the order in which libpq tries them. */
export function transportsFor(server: Server): Transport[] {
  const { mode } = server.tls;
  if (mode === "disable" || usesUnixSocket(server)) return [false];
  const secure = { ...clientIdentity(server.tls), ...verification(server.tls) };
  if (mode === "allow") return [false, secure];
  return mode === "prefer" ? [secure, false] : [secure];
}

function verification({ mode, rootCertificate }: TlsSettings): ConnectionOptions {
  if (rootCertificate === "system") {
    if (mode === "verify-full") return { rejectUnauthorized: true };
    throw new RowprintError("manifest", `sslrootcert=system is not safe with sslmode=${mode}`, {
      hint: "Use sslmode=verify-full.",
    });
  }
  if (mode === "allow" || mode === "prefer") return { rejectUnauthorized: false };
  const ca = readPem("sslrootcert", rootCertificate, "root.crt");
  if (mode === "verify-full") return { ca, rejectUnauthorized: true };
  // With a root certificate, `require` means `verify-ca`.
  if (ca) return { ca, rejectUnauthorized: true, checkServerIdentity: () => undefined };
  if (mode === "require") return { rejectUnauthorized: false };
  throw new RowprintError("manifest", "sslmode=verify-ca needs a root certificate", {
    hint: "Add sslrootcert=FILE to the PostgreSQL URL, or use sslmode=verify-full.",
  });
}

function clientIdentity({ certificate, key, keyPassword }: TlsSettings): ConnectionOptions {
  const cert = readPem("sslcert", certificate, "postgresql.crt");
  if (!cert) return {};
  return { cert, key: readPem("sslkey", key, "postgresql.key"), passphrase: keyPassword };
}

function readPem(parameter: string, path: string | undefined, usualName: string) {
  const usualPath = join(homedir(), ".postgresql", usualName);
  if (!path && !existsSync(usualPath)) return undefined;
  try {
    return readFileSync(path ?? usualPath);
  } catch (cause) {
    throw new RowprintError("manifest", `Cannot read ${parameter}: ${messageOf(cause)}`, {
      hint: `Set ${parameter} in the PostgreSQL URL to a readable PEM file.`,
      cause,
    });
  }
}
