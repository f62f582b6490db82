import { Client } from "pg";
import { RowprintError } from "../../model/errors.ts";
import { classify, isTlsFault, serverLacksTls, sqlState } from "./errors.ts";
import { passwordFromFile } from "./password-file.ts";
import { type Transport, transportsFor } from "./tls.ts";
import { type Server, serverName } from "./url.ts";

const KEEPALIVE_MS = 30_000;
const REFUSED_BY_HBA = "28000";

export interface Access {
  server: Server;
  /** The code of errors that trying again will not mend. */
  role: "source" | "sink" | "state";
  signal: AbortSignal;
  /** The session takes replication commands too. */
  replicates?: boolean;
}

export function cancelled(): RowprintError {
  return new RowprintError("cancelled", "Cancelled while waiting for PostgreSQL");
}

/** Connects and authenticates, with or without TLS as `sslmode` says. */
export async function logIn(access: Access): Promise<Client> {
  const { server, role, signal } = access;
  let failure: unknown;
  for (const transport of transportsFor(server)) {
    if (signal.aborted) break;
    try {
      return await attempt(access, transport);
    } catch (error) {
      // Of two refusals, the one that is not about the transport tells the user more.
      const isAboutTransport = isTlsFault(error) || sqlState(error) === REFUSED_BY_HBA;
      if (!isAboutTransport || failure === undefined || serverLacksTls(failure)) failure = error;
      if (!isAboutTransport) break;
    }
  }
  if (signal.aborted) throw cancelled();
  throw classify(failure, `Cannot connect to ${serverName(server)}`, role);
}

async function attempt(
  { server, role, signal, replicates }: Access,
  transport: Transport,
): Promise<Client> {
  const refuse = (reason: string, hint: string) =>
    new RowprintError(role, `Cannot connect to ${serverName(server)}: ${reason}`, { hint });

  let bindsChannel = false;
  function checkChannelBinding(): void {
    if (bindsChannel || server.channelBinding !== "require") return;
    throw refuse(
      "the server does not offer channel binding",
      "It needs TLS and SCRAM passwords; or take channel_binding=require out of the URL.",
    );
  }

  const client = new Client({
    host: server.host,
    port: server.port,
    database: server.database,
    user: server.user,
    options: server.options,
    ...(replicates && { replication: "database" }),
    application_name: server.applicationName,
    ssl: transport,
    sslnegotiation: transport ? server.tls.negotiation : "postgres",
    enableChannelBinding: server.channelBinding !== "disable",
    connectionTimeoutMillis: server.connectTimeoutSeconds * 1000,
    keepAlive: true,
    keepAliveInitialDelayMillis: KEEPALIVE_MS,
    async password() {
      checkChannelBinding();
      const password = server.password ?? (await passwordFromFile(server));
      if (password !== undefined) return password;
      throw refuse(
        "the server wants a password",
        "Put it in the URL, in PGPASSWORD, or in a ~/.pgpass that only you can read.",
      );
    },
  });
  // A dead connection also fails the query under way, or the next, which is where it is reported.
  client.on("error", () => {});
  client.connection.on("authenticationSASL", ({ mechanisms }: { mechanisms: string[] }) => {
    bindsChannel = transport !== false && mechanisms.includes("SCRAM-SHA-256-PLUS");
  });

  const hangUp = () => void client.connection.stream.destroy();
  signal.addEventListener("abort", hangUp);
  try {
    await client.connect();
    checkChannelBinding();
    return client;
  } catch (error) {
    hangUp();
    throw error;
  } finally {
    signal.removeEventListener("abort", hangUp);
  }
}
