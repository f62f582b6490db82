import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { unescape as decodePercents } from "node:querystring";
import { messageOf, RowprintError } from "../../model/errors.ts";

/** As the `mysql` client names them. */
const PARAMETERS = [
  "ssl-mode",
  "ssl-ca",
  "ssl-cert",
  "ssl-key",
  "server-public-key-path",
  "connect-timeout",
] as const;
type Parameter = (typeof PARAMETERS)[number];

const SSL_MODES = ["DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY"] as const;
const DEFAULT_PORT = 3306;
const DEFAULT_TIMEOUT_SECONDS = 15;

/** Where and how to connect. It holds secrets: show only `serverName` of it. */
export interface Server {
  host: string;
  port: number;
  /** Empty if the URL names none. */
  database: string;
  user: string;
  password: string;
  connectTimeoutSeconds: number;
  sslMode: (typeof SSL_MODES)[number];
  /** The files' contents. */
  pem: { ca?: string; cert?: string; key?: string; serverPublicKey?: string };
}

/** Never quotes the URL: in a broken one, any part may be a piece of the password. */
function badUrl(problem: string, hint?: string): RowprintError {
  return new RowprintError("manifest", `The MySQL URL ${problem}`, {
    hint: hint ?? "Write it as mysql://USER:PASSWORD@HOST:PORT/DATABASE?ssl-mode=REQUIRED.",
  });
}

// The password runs to the last `@`, since people leave `@`, `/` and `?` in it unescaped.
const URL_PARTS =
  /^mysql:\/\/(?<user>[^:]+?)(?::(?<password>.*))?@(?:\[(?<address>[^\]@]+)\]|(?<host>[^:/?@,]+))(?::(?<port>\d+))?(?:\/(?<database>[^?@]*))?(?:\?(?<query>[^@]*))?$/is;

/** Other clients write `sslMode` or `ssl_mode`. */
const bare = (name: string) => name.replaceAll(/[-_]/g, "").toLowerCase();

function splitQuery(query: string): Map<Parameter, string> {
  const values = new Map<Parameter, string>();
  for (const pair of query.split("&").filter(Boolean)) {
    const [name = "", ...value] = pair.split("=");
    const known = PARAMETERS.find((each) => bare(each) === bare(name));
    if (known) values.set(known, decodePercents(value.join("=")));
    // Text is always read as utf8mb4, whatever a URL written for another client says.
    else if (name !== "charset") {
      throw badUrl(
        "has a parameter that rowprint does not know",
        `It takes ${PARAMETERS.join(", ")}.`,
      );
    }
  }
  return values;
}

function whole(name: string, value: string): number {
  if (/^\d+$/.test(value) && Number(value) <= 65_535) return Number(value);
  throw badUrl(`has a ${name} that is not a number up to 65535`);
}

/** Relative paths in the URL start at `folder`. */
export function parseUrl(url: string, folder: string): Server {
  const parts = URL_PARTS.exec(url.trim())?.groups;
  if (!parts) throw badUrl("does not name a user, one host and a numeric port");
  const values = splitQuery(parts.query ?? "");

  function file(name: Parameter): string | undefined {
    const path = values.get(name);
    try {
      return path && readFileSync(resolve(folder, path), "utf8");
    } catch (error) {
      throw badUrl(`has a ${name} that cannot be read: ${messageOf(error)}`, "Name a PEM file.");
    }
  }

  const mode = values.get("ssl-mode") ?? (values.has("ssl-ca") ? "VERIFY_CA" : "PREFERRED");
  const sslMode = SSL_MODES.find((each) => bare(each) === bare(mode));
  if (!sslMode) throw badUrl("has an unknown ssl-mode", `Use ${SSL_MODES.join(", ")}.`);
  if (sslMode === "VERIFY_CA" && !values.has("ssl-ca")) {
    throw badUrl(
      "has ssl-mode=VERIFY_CA and no ssl-ca",
      "Add ssl-ca=FILE, or use VERIFY_IDENTITY.",
    );
  }
  const timeout = values.get("connect-timeout") ?? String(DEFAULT_TIMEOUT_SECONDS);
  return {
    host: parts.address ?? parts.host ?? "",
    port: whole("port", parts.port ?? String(DEFAULT_PORT)),
    database: decodePercents(parts.database ?? ""),
    user: decodePercents(parts.user ?? ""),
    password: decodePercents(parts.password ?? ""),
    connectTimeoutSeconds: whole("connect-timeout", timeout),
    sslMode,
    pem: {
      ca: file("ssl-ca"),
      cert: file("ssl-cert"),
      key: file("ssl-key"),
      serverPublicKey: file("server-public-key-path"),
    },
  };
}

/** The OpenLineage namespace: the same however the URL was spelt. */
export function namespaceOf({ host, port }: Server): string {
  return `mysql://${host.includes(":") ? `[${host}]` : host}:${port}`.toLowerCase();
}

/** For messages. */
export function serverName(server: Server): string {
  return server.database ? `${namespaceOf(server)}/${server.database}` : namespaceOf(server);
}
