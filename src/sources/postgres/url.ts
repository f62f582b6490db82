import { userInfo } from "node:os";
import { resolve } from "node:path";
import { unescape as decodePercents } from "node:querystring";
import { RowprintError } from "../../model/errors.ts";
import { nearest } from "../../model/spelling.ts";

/** libpq's parameters, each with the variable that stands in for it. */
const VARIABLES = {
  host: "PGHOST",
  port: "PGPORT",
  dbname: "PGDATABASE",
  user: "PGUSER",
  password: "PGPASSWORD",
  passfile: "PGPASSFILE",
  options: "PGOPTIONS",
  application_name: "PGAPPNAME",
  connect_timeout: "PGCONNECT_TIMEOUT",
  channel_binding: "PGCHANNELBINDING",
  sslmode: "PGSSLMODE",
  sslrootcert: "PGSSLROOTCERT",
  sslcert: "PGSSLCERT",
  sslkey: "PGSSLKEY",
  sslnegotiation: "PGSSLNEGOTIATION",
} as const;

/** Found in URLs written for other clients; rowprint makes these choices itself. */
const IGNORED = ["client_encoding", "keepalives", "keepalives_idle", "pgbouncer", "uselibpqcompat"];
const PARAMETERS = [...Object.keys(VARIABLES), "sslpassword", "ssl", ...IGNORED];

const SSL_MODES = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"] as const;
const DEFAULT_PORT = 5432;
const DEFAULT_TIMEOUT_SECONDS = 15;

export interface TlsSettings {
  mode: (typeof SSL_MODES)[number];
  negotiation: "postgres" | "direct";
  /** A path, or `system`. */
  rootCertificate?: string;
  certificate?: string;
  key?: string;
  keyPassword?: string;
}

/** Where and how to connect. It holds secrets: show only `serverName` of it. */
export interface Server {
  /** A name, an address, or the folder of a Unix socket. */
  host: string;
  port: number;
  database: string;
  user: string;
  password?: string;
  passwordFile?: string;
  options?: string;
  applicationName: string;
  /** 0 waits for ever. */
  connectTimeoutSeconds: number;
  channelBinding: "disable" | "prefer" | "require";
  tls: TlsSettings;
}

/** Never quotes the URL: in a broken one, any part may be a piece of the password. */
function badUrl(problem: string, hint?: string): RowprintError {
  return new RowprintError("manifest", `The PostgreSQL URL ${problem}`, {
    hint: hint ?? "Write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=require.",
  });
}

const LOCATION =
  /^(?:(?<user>[^:]*)(?::(?<password>.*))?@)?(?:\[(?<address>[^\]@]+)\]|(?<host>[^:/?@,]*))(?::(?<port>\d*))?(?:\/(?<dbname>[^?@]*))?$/s;

/** Passwords hold unescaped `@`, `/` and `?`, so the query starts where a whole location ends. */
function splitUrl(url: string): Map<string, string> {
  const rest = /^postgres(?:ql)?:\/\/(.*)$/is.exec(url.trim())?.[1];
  if (rest === undefined) throw badUrl("does not start with postgres:// or postgresql://");
  const ends = [...rest.matchAll(/\?(?=\w+=|$)|$/g)].map(({ index }) => index);
  for (const end of ends) {
    const { address, ...parts } = LOCATION.exec(rest.slice(0, end))?.groups ?? {};
    if (!("host" in parts)) continue;
    const given = Object.entries({ ...parts, host: address ?? parts.host });
    const values = new Map([...given, ...splitQuery(rest.slice(end + 1))]);
    return new Map(
      [...values].flatMap(([name, value]) => (value ? [[name, decodePercents(value)]] : [])),
    );
  }
  throw badUrl("does not name one host and a numeric port");
}

function splitQuery(query: string): [string, string][] {
  return query
    .split("&")
    .filter(Boolean)
    .map((pair) => {
      const [name = "", ...value] = pair.split("=");
      if (PARAMETERS.includes(name)) return [name, value.join("=")];
      const meant = nearest(name, PARAMETERS);
      throw badUrl(
        "has a parameter that rowprint does not know",
        meant ? `Did you mean ${meant}?` : `It takes ${Object.keys(VARIABLES).join(", ")}.`,
      );
    });
}

/** Reads a URL as libpq does. Relative paths in it start at `folder`. */
export function parseUrl(url: string, folder: string, env: NodeJS.ProcessEnv): Server {
  const values = splitUrl(url);
  if (/^(true|1)$/.test(values.get("ssl") ?? "") && !values.has("sslmode")) {
    values.set("sslmode", "require");
  }
  type Name = keyof typeof VARIABLES;
  const get = (name: Name) => values.get(name) ?? (env[VARIABLES[name]] || undefined);

  function path(name: Name): string | undefined {
    const value = get(name);
    return value && resolve(values.has(name) ? folder : ".", value);
  }
  function choice<T extends string>(name: Name, choices: readonly T[], fallback: T): T {
    const chosen = choices.find((each) => each === (get(name) ?? fallback));
    if (chosen) return chosen;
    throw badUrl(`or ${VARIABLES[name]} has an unknown ${name}`, `Use ${choices.join(", ")}.`);
  }
  function whole(name: Name, fallback: number): number {
    const value = get(name) ?? String(fallback);
    if (/^\d+$/.test(value) && Number(value) <= 65_535) return Number(value);
    throw badUrl(`or ${VARIABLES[name]} has a ${name} that is not a number up to 65535`);
  }

  const user = get("user") ?? userInfo().username;
  const trustsSystem = get("sslrootcert") === "system";
  const timeZone = env.PGTZ && `-c TimeZone=${env.PGTZ}`;
  return {
    host: get("host") ?? "localhost",
    port: whole("port", DEFAULT_PORT),
    database: get("dbname") ?? user,
    user,
    password: get("password"),
    passwordFile: path("passfile"),
    options: [get("options"), timeZone].filter(Boolean).join(" ") || undefined,
    applicationName: get("application_name") ?? "rowprint",
    connectTimeoutSeconds: whole("connect_timeout", DEFAULT_TIMEOUT_SECONDS),
    channelBinding: choice("channel_binding", ["disable", "prefer", "require"], "prefer"),
    tls: {
      mode: choice("sslmode", SSL_MODES, trustsSystem ? "verify-full" : "prefer"),
      negotiation: choice("sslnegotiation", ["postgres", "direct"], "postgres"),
      rootCertificate: trustsSystem ? "system" : path("sslrootcert"),
      certificate: path("sslcert"),
      key: path("sslkey"),
      keyPassword: values.get("sslpassword"),
    },
  };
}

export function usesUnixSocket({ host }: Server): boolean {
  return host.startsWith("/");
}

/** The OpenLineage namespace: the same however the URL was spelt. */
export function namespaceOf(server: Server): string {
  const host = usesUnixSocket(server) ? "localhost" : server.host.toLowerCase();
  return `postgres://${host.includes(":") ? `[${host}]` : host}:${server.port}`;
}

/** For messages. */
export function serverName(server: Server): string {
  return `${namespaceOf(server)}/${server.database}`;
}
