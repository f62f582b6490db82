import { setMaxListeners } from "node:events";
import { formatTable, type TableName } from "../../model/dataset.ts";
import { sha256 } from "../../model/ids.ts";
import type { ChangeLog } from "../change-log.ts";
import { matchTables } from "../match-tables.ts";
import type { Read, ReadRequest, Source, SourceContext, Stream } from "../source.ts";
import { Binlog } from "./binlog/log.ts";
import { describeQuery, describeTable, listTables } from "./catalog.ts";
import { Connection } from "./connection.ts";
import type { Access } from "./login.ts";
import { type MysqlSpec, planRead } from "./read.ts";
import { embeddable, identifier, quotingOf, tokenize, unquoted } from "./sql-text.ts";
import { mapColumn } from "./types.ts";
import { namespaceOf, parseUrl, serverName } from "./url.ts";

const INTERNAL_SCHEMA = /^(mysql|sys|information_schema|performance_schema)$/;

/** Quoted where need be, so that names with dots stay apart. */
function addressOf(parts: string[]): string {
  return parts.map((part) => (/^\w+$/.test(part) ? part : identifier(part))).join(".");
}

export class MysqlSource implements Source {
  readonly log?: ChangeLog;
  readonly #access: Access;
  readonly #spec: MysqlSpec;

  constructor(url: string, spec: MysqlSpec, context: SourceContext) {
    // Each connection listens for the abort, and Node warns on stderr from the eleventh on.
    setMaxListeners(0, context.signal);
    this.#access = { server: parseUrl(url, spec.folder), signal: context.signal };
    this.#spec = spec;
    if (spec.tracking === "log")
      this.log = new Binlog(this.#access, spec, (text) => context.warn(text));
  }

  async discover(): Promise<Stream[]> {
    const { query } = this.#spec;
    const task = query === undefined ? "list the tables" : "describe the query";
    await using connection = await Connection.open(this.#access, task);
    return query === undefined
      ? await this.#tableStreams(connection)
      : [await this.#queryStream(connection, query)];
  }

  plan({ table }: Stream, request: ReadRequest): Promise<Read> {
    return planRead({ access: this.#access, spec: this.#spec, table, request });
  }

  #dataset(table: TableName) {
    return { namespace: namespaceOf(this.#access.server), name: formatTable(table) };
  }

  async #queryStream(connection: Connection, given: string): Promise<Stream> {
    const [sqlMode = "", database = ""] = await connection.row("select @@sql_mode, database()");
    const query = embeddable(given, "query", quotingOf(sqlMode));
    const columns = await describeQuery(connection, query);
    const tokens = tokenize(query, quotingOf(sqlMode));
    const named = new Set(tokens.map((token) => unquoted(token).toLowerCase()));
    const isNamed = (name: string) => named.has(name.toLowerCase());
    const tables = (await listTables(connection))
      .filter(({ schema, name }) => isNamed(name) && (schema === database || isNamed(schema)))
      .toSorted((a, b) => Number(b.schema === database) - Number(a.schema === database));
    const queried = [];
    for (const table of tables) {
      const names = (await describeTable(connection, table)).columns.map(({ name }) => name);
      queried.push({ table, dataset: this.#dataset(table), columns: names });
    }
    // By its tokens, so that reformatting a query does not make it another dataset.
    const words = tokens.map(({ kind, text }) => (kind === "word" ? text.toLowerCase() : text));
    const name = `query_${sha256(words.join(" ")).slice(0, 12)}`;
    return {
      kind: "table",
      address: "query",
      dataset: this.#dataset({ schema: database, name }),
      description: "query",
      sql: query,
      queried,
      primaryKey: [],
      columns: columns.map(mapColumn),
    };
  }

  async #tableStreams(connection: Connection): Promise<Stream[]> {
    const [database = ""] = await connection.row("select database()");
    const all = await listTables(connection);
    const unqualified = all.filter(({ schema }) => !database || schema === database);
    const { table: wanted, excludeTables } = this.#spec;
    const isEverything = !wanted || formatTable(wanted) === "*.*";
    const tables = matchTables(
      { all: isEverything ? unqualified : all, unqualified, internalSchema: INTERNAL_SCHEMA },
      { table: wanted, excludeTables, place: serverName(this.#access.server) },
    );
    const streams: Stream[] = [];
    for (const table of tables) {
      const { engine, columns, primaryKey, estimatedRows } = await describeTable(connection, table);
      streams.push({
        kind: "table",
        table,
        defaultName: table.name,
        address: addressOf([table.schema, table.name]),
        dataset: this.#dataset(table),
        description: engine ? "table" : "view",
        primaryKey,
        columns: columns.map(mapColumn),
        ...(estimatedRows > 0 && { estimatedRows }),
      });
    }
    return streams;
  }
}
