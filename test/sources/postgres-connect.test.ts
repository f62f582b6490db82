import { createServer } from "node:net";
import { chmodSync } from "node:fs";
import { rootCertificates } from "node:tls";
import { inspect } from "node:util";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { namespaceOf, parseUrl } from "../../src/sources/postgres/url.ts";
import { startPostgres } from "../support/postgres.ts";
import { createProject } from "../support/project.ts";
import {
  createRole,
  databaseWith,
  discover,
  failureOf,
  readRows,
  startRead,
  untilSessions,
} from "./postgres-support.ts";

const OURS = "application_name = 'rowprint'";
const USES_TLS = { query: "select ssl from pg_stat_ssl where pid = pg_backend_pid()" };
const parse = (url, env = {}) => parseUrl(url, "/project", env);

afterEach(() => void vi.unstubAllEnvs());

test("L2: spellings of one server give one namespace", () => {
  const urls = [
    "postgresql://DB.example/shop",
    "postgres://u:p@db.example:5432/shop?sslmode=require",
  ];
  for (const url of urls) expect(namespaceOf(parse(url))).toBe("postgres://db.example:5432");
  expect(namespaceOf(parse("postgres://[::1]:6000/shop"))).toBe("postgres://[::1]:6000");
  expect(namespaceOf(parse("postgres:///shop?host=/run/pg"))).toBe("postgres://localhost:5432");
});

test.for(["Canary@9", "a/b", "12/b", "a?b", "a#b:c", "a@b/c@d", "100%", "a+b c", "a?x=1"])(
  "the password %s needs no escaping",
  (password) => {
    for (const spelling of [password, encodeURIComponent(password)]) {
      const server = parse(`postgres://ann:${spelling}@db.example/shop?application_name=a@b`);
      expect(server).toMatchObject({ user: "ann", password, host: "db.example", database: "shop" });
    }
  },
);

test("PG* variables fill in what the URL leaves out", () => {
  const env = { PGHOST: "h", PGPORT: "6000", PGUSER: "ann", PGPASSWORD: "p", PGSSLMODE: "require" };
  expect(parse("postgres://", env)).toMatchObject({
    host: "h",
    port: 6000,
    database: "ann",
    password: "p",
  });
  expect(parse("postgres://bob@g/shop?sslmode=disable&sslrootcert=ca.pem", env)).toMatchObject({
    host: "g",
    user: "bob",
    tls: { mode: "disable", rootCertificate: "/project/ca.pem" },
  });
});

test.for([
  "host=db password=Canary@9",
  "postgres://ann:Canary@9@db:port/shop",
  "postgres://ann:Canary@9@one,two/shop",
  "postgres://db/shop?password=x&Canary@9",
  "postgres://db/shop?sslmode=Canary@9",
])("L1: the broken URL %s is not quoted", (url) => {
  expect(() => parse(url)).toThrow(expect.objectContaining({ code: "manifest" }));
  expect(() => parse(url)).not.toThrow(/Canary/);
});

test("L1: a right password logs in, and a wrong one appears in no error", async () => {
  const database = await databaseWith("create table t ()");
  const { url } = await createRole(database, "", "Canary@9");
  const streams = await discover(url);
  expect(streams[0].dataset.name).toBe(`${database.name}.public.t`);
  expect(JSON.stringify(streams)).not.toMatch(/Canary|role_/);
  const error = await failureOf(discover(url.replace("Canary@9", "Canary@8")));
  expect(error).toMatchObject({ code: "source", hint: expect.stringMatching(/password/) });
  expect(inspect(error, { depth: 9 })).not.toMatch(/Canary/);
});

test("a password may come from a private password file", async () => {
  const { url, role } = await createRole(await databaseWith(""), "", "a:b");
  const project = createProject({ pgpass: `*:1:*:*:no\n127.0.0.1:*:*:${role}:a\\:b\n` });
  const bare = url.replace(":a:b@", "@");
  vi.stubEnv("PGPASSFILE", project.path("pgpass"));
  chmodSync(project.path("pgpass"), 0o644);
  await expect(discover(bare)).rejects.toThrow(/wants a password/);
  chmodSync(project.path("pgpass"), 0o600);
  expect(await discover(bare)).toEqual([]);
});

test("sslmode means what it means to libpq", async () => {
  await using server = await startPostgres({ tls: { hosts: ["localhost"] } });
  const otherCa = createProject({ "ca.pem": rootCertificates[0] }).path("ca.pem");
  const outcome = (parameters, url = server.url) =>
    readRows(`${url}?${parameters}`, USES_TLS).then(String, (error) => error.code);
  const byName = server.url.replace("127.0.0.1", "localhost");

  expect(await outcome("")).toBe("t");
  expect(await outcome("sslmode=disable")).toBe("f");
  expect(await outcome("sslmode=allow")).toBe("f");
  expect(await outcome("sslmode=require")).toBe("t");
  expect(await outcome(`sslmode=require&sslrootcert=${otherCa}`)).toBe("source");
  expect(await outcome("sslmode=verify-ca")).toBe("manifest");
  expect(await outcome(`sslmode=verify-ca&sslrootcert=${server.caFile}`)).toBe("t");
  expect(await outcome(`sslmode=verify-full&sslrootcert=${server.caFile}`)).toBe("source");
  expect(await outcome(`sslmode=verify-full&sslrootcert=${server.caFile}`, byName)).toBe("t");
  expect(await outcome("sslmode=verify-full", byName)).toBe("source");

  const { url } = await createRole(server);
  expect(await outcome("channel_binding=require", url)).toBe("t");
  expect(await outcome("channel_binding=require&sslmode=disable", url)).toBe("source");
  expect(await outcome("channel_binding=require")).toBe("source");
});

test("without TLS on the server, prefer goes on and require does not", async () => {
  const { url } = await databaseWith("");
  expect(await readRows(`${url}?sslmode=prefer`, USES_TLS)).toEqual(["f"]);
  expect(await failureOf(discover(`${url}?sslmode=require`))).toMatchObject({ code: "source" });
});

test("a port that is silent, or closed, is a connection error", async () => {
  const silent = createServer((socket) => socket.resume());
  onTestFinished(() => void silent.close());
  await new Promise<void>((resolve) => silent.listen(0, "127.0.0.1", resolve));
  const url = `postgres://ann@127.0.0.1:${silent.address().port}/shop?connect_timeout=1`;
  const failure = (text) => ({ code: "connection", message: expect.stringMatching(text) });
  expect(await failureOf(discover(url))).toMatchObject(failure("timeout"));
  silent.close();
  expect(await failureOf(discover(url))).toMatchObject(failure("ECONNREFUSED"));
});

test("too many connections may pass; a missing privilege or database will not", async () => {
  const database = await databaseWith("create table t (id int)");
  const crowded = await createRole(database, "connection limit 0");
  expect(await failureOf(discover(crowded.url))).toMatchObject({ code: "connection" });
  const { url } = await createRole(database);
  expect(await failureOf(readRows(url, { table: "t" }))).toMatchObject({
    code: "source",
    message: expect.stringMatching(/Cannot read public.t on .*permission denied/),
    hint: expect.stringMatching(/Grant/),
  });
  expect(await failureOf(discover(`${database.url}_none`))).toMatchObject({ code: "source" });
});

test("a terminated backend loses the snapshot, for the holder and for helpers", async () => {
  const database = await databaseWith("create table t as select generate_series(1, 9) as id");
  const { read, rowsOf } = await startRead(database.url, { table: "t", chunkRows: 3 });
  await database.query(
    `select pg_terminate_backend(pid) from pg_stat_activity where datname = current_database() and ${OURS}`,
  );
  await untilSessions(database, OURS, 0);
  const errors = await Promise.all(read.chunks.map((chunk) => failureOf(rowsOf(chunk))));
  expect(errors.map(({ code }) => code)).toEqual(["connection", "connection", "connection"]);
});

test("a restart in the middle of a COPY is a connection error", async () => {
  await using server = await startPostgres();
  const query =
    "select repeat('x', 1000), pg_sleep(n / 5000 * 600) from generate_series(1, 5000) n";
  const failure = failureOf(readRows(server.url, { query }));
  await untilSessions(server, "wait_event = 'PgSleep'", 1);
  await server.restart();
  expect(await failure).toMatchObject({ code: "connection" });
});

test("aborting stops the query on the server", async () => {
  const database = await databaseWith("");
  const { allRows, abort } = await startRead(database.url, { query: "select pg_sleep(600)" });
  const failure = failureOf(allRows());
  await untilSessions(database, "wait_event = 'PgSleep'", 1);
  abort.abort();
  expect(await failure).toMatchObject({ code: "cancelled" });
  await untilSessions(database, OURS, 0);
});

test("a query cannot write, and outlives the server's statement timeout", async () => {
  const { url } = await databaseWith("create sequence s");
  await expect(readRows(url, { query: "select nextval('s')" })).rejects.toThrow(/read-only/);
  const query = "select current_setting('statement_timeout')";
  expect(await readRows(`${url}?options=-c statement_timeout=20s`, { query })).toEqual(["0"]);
});
