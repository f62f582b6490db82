import { resolve } from "node:path";
import { MongoClient, type MongoClientOptions } from "mongodb";
import { messageOf, RowprintError } from "../../model/errors.ts";

const ADDRESS = /^mongodb(?:\+srv)?:\/\/(?:.*@)?([^/?]+)(?:\/([^?]*))?(?:\?(.*))?$/s;
const FILE_OPTIONS = ["tlsCAFile", "tlsCertificateKeyFile", "tlsCRLFile"];
/** The driver's 30 seconds would hold up each retry. */
const SERVER_SELECTION_MS = 5000;

export interface Server {
  /** `host:port`, with no secret. Of several hosts, the first by name. */
  name: string;
  /** The URL's own, or empty. */
  database: string;
  newClient(): MongoClient;
}

export function parseUrl(url: string, folder: string): Server {
  const [, hosts = "", database = "", query = ""] = ADDRESS.exec(url) ?? [];
  const given = new Map([...new URLSearchParams(query)].map(([k, v]) => [k.toLowerCase(), v]));
  const files = FILE_OPTIONS.flatMap((name) => {
    const path = given.get(name.toLowerCase());
    return path ? [[name, resolve(folder, path)] as const] : [];
  });
  const options: MongoClientOptions = {
    ...(!given.has("appname") && { appName: "rowprint" }),
    ...(!given.has("serverselectiontimeoutms") && {
      serverSelectionTimeoutMS: SERVER_SELECTION_MS,
    }),
    ...Object.fromEntries(files),
  };
  const newClient = () => new MongoClient(url, options);
  try {
    newClient();
  } catch (error) {
    // The driver quotes a URL that it cannot split.
    const reason = messageOf(error).replace(/ ?"?mongodb(\+srv)?:\/\/[^"].*/s, "");
    throw new RowprintError("source", `The MongoDB URL is not valid: ${reason}`, {
      hint: "Write it as mongodb://user:password@host:27017/database, and percent-encode any of : / ? # [ ] @ in the password.",
    });
  }
  const [name = ""] = hosts
    .toLowerCase()
    .split(",")
    .map((host) => (/:\d+$/.test(host) ? host : `${host}:27017`))
    .toSorted();
  return { name, database: decodeURIComponent(database), newClient };
}
