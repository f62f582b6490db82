import { z } from "zod";
import { crashPoint } from "../../../engine/crash-point.ts";
import { formatTable, type TableName } from "../../../model/dataset.ts";
import { RowprintError } from "../../../model/errors.ts";
import { inParallel } from "../../../storage/parallel.ts";
import { type Field, Properties, UNPARTITIONED } from "../format/metadata.ts";
import type { Auth } from "./auth.ts";
import {
  type Catalog,
  type CatalogTable,
  type CommitOutcome,
  parseTable,
  type TableCommit,
} from "./catalog.ts";
import { isPassing, isSuccess, type Reply } from "./http.ts";
import { RestClient } from "./rest-client.ts";
import { Access, configOf, s3SettingsOf } from "./vended.ts";

const PARALLEL_REQUESTS = 8;
const TRANSACTIONS = "POST /v1/{prefix}/transactions/commit";

const Config = z.object({
  defaults: Properties.nullish(),
  overrides: Properties.nullish(),
  endpoints: z.array(z.string()).nullish(),
});

const Page = z.object({
  "next-page-token": z.string().nullish(),
  namespaces: z.array(z.array(z.string())).nullish(),
  identifiers: z.array(z.object({ name: z.string() })).nullish(),
});

const Loaded = Access.extend({
  "metadata-location": z.string().nullish(),
  metadata: z.looseObject({ location: z.string() }),
});

export interface RestSettings {
  url: string;
  warehouse: string | undefined;
  prefix: string | undefined;
  auth: Auth | undefined;
}

interface Server {
  config: Properties;
  /** Empty, or ends with a slash. */
  prefix: string;
  separator: string;
  hasTransactions: boolean;
}

function requestOf({ table: { name, metadata }, updates }: TableCommit): object {
  const adds = (action: string) => updates.some((update) => update.action === action);
  const assertion = (type: string, value: unknown) => ({ type: `assert-${type}`, [type]: value });
  const snapshot = metadata["current-snapshot-id"] ?? -1n;
  return {
    identifier: { namespace: name.schema.split("."), name: name.name },
    requirements: [
      { type: "assert-table-uuid", uuid: metadata["table-uuid"] },
      {
        type: "assert-ref-snapshot-id",
        ref: "main",
        "snapshot-id": snapshot === -1n ? null : snapshot,
      },
      assertion("current-schema-id", metadata["current-schema-id"]),
      assertion("default-spec-id", metadata["default-spec-id"]),
      ...(adds("add-schema")
        ? [assertion("last-assigned-field-id", metadata["last-column-id"])]
        : []),
      ...(adds("add-spec")
        ? [assertion("last-assigned-partition-id", metadata["last-partition-id"])]
        : []),
    ],
    updates,
  };
}

export class RestCatalog implements Catalog {
  readonly id: string;
  /** Even a server that takes transactions may apply their tables one by one. */
  readonly isAtomic = false;
  readonly #settings: RestSettings;
  readonly #client: RestClient;
  #server: Server | undefined;

  constructor(settings: RestSettings) {
    this.id = settings.url;
    this.#settings = settings;
    this.#client = new RestClient(settings.url, settings.auth);
  }

  async #configured(signal: AbortSignal): Promise<Server> {
    if (this.#server) return this.#server;
    const { warehouse, prefix: own } = this.#settings;
    const query = warehouse ? `?warehouse=${encodeURIComponent(warehouse)}` : "";
    const reply = await this.#client.send(`config${query}`, undefined, signal);
    const { defaults, overrides, endpoints } = this.#client.parse(
      "give its configuration",
      reply,
      Config,
    );
    const config = { ...defaults, ...overrides };
    const prefix = (overrides?.["prefix"] ?? own ?? config["prefix"] ?? "").replaceAll(
      /^\/|\/$/g,
      "",
    );
    this.#server = {
      config,
      prefix: prefix && `${prefix}/`,
      separator: config["namespace-separator"] ?? "%1F",
      hasTransactions: endpoints?.includes(TRANSACTIONS) ?? false,
    };
    return this.#server;
  }

  async #encoded(namespace: string, signal: AbortSignal): Promise<string> {
    const { separator } = await this.#configured(signal);
    return namespace.split(".").map(encodeURIComponent).join(separator);
  }

  async #namespacesPath(signal: AbortSignal): Promise<string> {
    return `${(await this.#configured(signal)).prefix}namespaces`;
  }

  async #tablesPath(namespace: string, signal: AbortSignal): Promise<string> {
    return `${await this.#namespacesPath(signal)}/${await this.#encoded(namespace, signal)}/tables`;
  }

  async #tablePath({ schema, name }: TableName, signal: AbortSignal): Promise<string> {
    return `${await this.#tablesPath(schema, signal)}/${encodeURIComponent(name)}`;
  }

  /** None if the namespace is missing, or closed to this user. */
  async #pages(path: string, signal: AbortSignal): Promise<z.infer<typeof Page>[]> {
    const pages = [];
    const tokens = new Set<string>();
    for (let query = ""; ;) {
      const reply = await this.#client.send(path + query, undefined, signal);
      if ([403, 404].includes(reply.status) && query === "") return [];
      const page = this.#client.parse("list its tables", reply, Page);
      pages.push(page);
      const token = page["next-page-token"];
      if (!token || tokens.has(token)) return pages;
      tokens.add(token);
      query = `${path.includes("?") ? "&" : "?"}pageToken=${encodeURIComponent(token)}`;
    }
  }

  async #namespacesBelow(parent: string, signal: AbortSignal): Promise<string[]> {
    const query = parent && `?parent=${await this.#encoded(parent, signal)}`;
    const pages = await this.#pages((await this.#namespacesPath(signal)) + query, signal).catch(
      (error: unknown) => {
        // A catalog with one level of namespaces may refuse the question.
        if (parent && error instanceof RowprintError && error.code === "sink") return [];
        throw error;
      },
    );
    const children = pages
      .flatMap(({ namespaces }) => namespaces ?? [])
      .map((levels) => levels.join("."))
      .filter((name) => !parent || name.startsWith(`${parent}.`));
    const deeper = await inParallel(children, PARALLEL_REQUESTS, (name) =>
      this.#namespacesBelow(name, signal),
    );
    return [...new Set([...children, ...deeper.flat()])];
  }

  async list(namespaces: string[] | undefined, signal: AbortSignal): Promise<TableName[]> {
    const schemas = namespaces ?? (await this.#namespacesBelow("", signal));
    const lists = await inParallel(schemas, PARALLEL_REQUESTS, async (schema) => {
      const pages = await this.#pages(await this.#tablesPath(schema, signal), signal);
      return pages
        .flatMap(({ identifiers }) => identifiers ?? [])
        .map(({ name }) => ({ schema, name }));
    });
    return lists.flat();
  }

  async #tableOf(
    name: TableName,
    action: string,
    reply: Reply,
    signal: AbortSignal,
  ): Promise<CatalogTable> {
    const { config } = await this.#configured(signal);
    const read = (each: Reply) => {
      const loaded = this.#client.parse(`${action} ${formatTable(name)}`, each, Loaded);
      return { loaded, config: { ...config, ...configOf(loaded, loaded.metadata.location) } };
    };
    const reload = async () =>
      read(await this.#client.send(await this.#tablePath(name, signal), undefined, signal)).config;
    const first = read(reply);
    return {
      ...parseTable(first.loaded.metadata),
      name,
      metadataLocation: first.loaded["metadata-location"] ?? undefined,
      s3: s3SettingsOf(first.config, reload),
    };
  }

  load(names: TableName[], signal: AbortSignal): Promise<(CatalogTable | undefined)[]> {
    return inParallel(names, PARALLEL_REQUESTS, async (name) => {
      const reply = await this.#client.send(await this.#tablePath(name, signal), undefined, signal);
      return reply.status === 404 ? undefined : this.#tableOf(name, "load", reply, signal);
    });
  }

  async #createNamespace(name: string, signal: AbortSignal): Promise<void> {
    const path = await this.#namespacesPath(signal);
    const exists = async () =>
      isSuccess(
        await this.#client.send(`${path}/${await this.#encoded(name, signal)}`, undefined, signal),
      );
    if (await exists()) return;
    const namespace = name.split(".");
    if (namespace.length > 1) await this.#createNamespace(namespace.slice(0, -1).join("."), signal);
    const reply = await this.#client.send(path, { namespace, properties: {} }, signal);
    if (!isSuccess(reply) && !(await exists()))
      throw this.#client.failure(`create the namespace ${name}`, reply);
  }

  async create(
    name: TableName,
    fields: Field[],
    properties: Properties,
    signal: AbortSignal,
  ): Promise<CatalogTable> {
    await this.#createNamespace(name.schema, signal);
    const request = {
      name: name.name,
      schema: { type: "struct", "schema-id": 0, fields },
      "partition-spec": UNPARTITIONED,
      "stage-create": false,
      properties: { ...properties, "format-version": "2" },
    };
    const reply = await this.#client.send(
      await this.#tablesPath(name.schema, signal),
      request,
      signal,
    );
    const [existing] = isSuccess(reply) ? [] : await this.load([name], signal);
    return existing ?? this.#tableOf(name, "create", reply, signal);
  }

  async #post(
    path: string,
    body: object,
    table: TableName,
    signal: AbortSignal,
  ): Promise<CommitOutcome> {
    const reply = await this.#client.once(path, body, signal).catch((error: unknown) => {
      if (error instanceof RowprintError && error.code === "connection") return error;
      throw error;
    });
    if (reply instanceof Error) return { kind: "unknown", error: reply };
    if (isSuccess(reply)) return { kind: "committed" };
    if (reply.status === 409) return { kind: "conflict" };
    const error = this.#client.failure(`commit to ${formatTable(table)}`, reply);
    if (isPassing(reply)) return { kind: "unknown", error };
    throw error;
  }

  async commit(commits: TableCommit[], signal: AbortSignal): Promise<CommitOutcome> {
    const { prefix, hasTransactions } = await this.#configured(signal);
    const [first, second] = commits;
    if (first && second && hasTransactions) {
      const body = { "table-changes": commits.map(requestOf) };
      return this.#post(`${prefix}transactions/commit`, body, first.table.name, signal);
    }
    for (const commit of commits) {
      if (commit === second) crashPoint("before_publish");
      const { name } = commit.table;
      const outcome = await this.#post(
        await this.#tablePath(name, signal),
        requestOf(commit),
        name,
        signal,
      );
      if (outcome.kind !== "committed") return outcome;
    }
    return { kind: "committed" };
  }
}
