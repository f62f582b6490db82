import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { startIcebergRest } from "../../scripts/servers/iceberg-rest.mjs";
import { tableBucket } from "../support/s3.ts";
import {
  appending,
  catalogProxy,
  contents,
  filesIn,
  isCommit,
  json,
  merging,
  NESTED,
  restLake,
} from "./support.ts";

let fixture;
beforeAll(async () => (fixture = await startIcebergRest()), 180_000);
afterAll(() => fixture?.stop());

/** A project with a namespace of its own in Apache's catalog, behind a proxy. */
async function proxied(handle?, keys = {}) {
  const proxy = await catalogProxy(fixture.url, handle);
  const schema = `n${randomUUID().slice(0, 8)}`;
  const p = restLake(fixture.url, { url: proxy.url, table: `${schema}.t`, ...keys });
  const own = (table = "t") => `${schema}.${table}`;
  return {
    ...p,
    ...proxy,
    schema,
    rows: (list, table?) => p.rows(list, own(table)),
    describe: (table?) => p.describe(own(table)),
    python: (code, table?) => p.python(code, {}, own(table)),
    appendTheirs: (rows) => p.appendTheirs(rows, own()),
  };
}

/** A handler that passes everything but the commits after `arm`, which it gives to these in turn. */
function onCommits() {
  const handlers = [];
  return {
    arm: (...some) => handlers.push(...some),
    handle: (call) => (isCommit(call) ? handlers.shift()?.(call) : undefined),
  };
}

const failure = (status, message = "it broke") =>
  json(status, { error: { message, type: "Exception", code: status } });
const applyThen = (reply) => async (call) => (await call.forward(), reply);

async function withoutTransactions(call) {
  if (!call.path.startsWith("/v1/config")) return undefined;
  const { endpoints: _, ...config } = JSON.parse((await call.forward()).body);
  return json(200, config);
}

test("loads, evolves, partitions, queries, models, traces and maintains, in a nested namespace", async () => {
  const p = await proxied();
  const table = `${p.schema}.t`;
  const keys = merging({ ...NESTED, partition_by: "bucket(2, id)", snapshot_age: "0 s" });
  await p.add(
    [
      { id: 1, items: [1] },
      { id: 2, items: [2] },
    ],
    keys,
  );
  const models = [{ name: `${p.schema}.m`, sql: `select id, v from ${table}` }];
  await p.add([{ id: 2, v: "b", items: [3, 4] }], keys, { models });
  expect(await p.rows("id, v", "m")).toEqual([
    ["1", null],
    ["2", "b"],
  ]);
  expect(p.seen.filter(({ path }) => path.endsWith("/transactions/commit"))).toHaveLength(2);
  p.save(keys, { models });
  const { json: trace } = await p.json(["trace", "m.json", `${p.schema}.m`, "--where", "id = 2"]);
  expect(trace[0].inputs[0].source.file).toContain("002.jsonl");
  expect(await p.cli(["maintain", "m.json"])).toMatchObject({ code: 0 });
  expect((await p.describe("t__items")).snapshots).toHaveLength(1);
  expect(await p.rows("value", "t__items")).toEqual([["1"], ["3"], ["4"]]);
  expect(
    Object.keys((await p.describe()).properties).filter((name) => /owed|draft/.test(name)),
  ).toEqual([]);

  const deep = { table: { schema: `${p.schema}.deep`, name: "odd name+é" } };
  await p.load(p.source, deep);
  p.save(deep);
  expect((await p.json(["state", "m.json"])).json).toHaveLength(1);
});

describe("B1: a commit whose reply is lost", () => {
  test.each([
    ["the connection drops after it is applied", [applyThen("drop")]],
    ["a gateway answers 504 after it is applied", [applyThen(failure(504))]],
    ["a proxy's own resend gets 409", [async (call) => (await call.forward(), call.forward())]],
    ["it never arrives", [() => "drop", () => failure(503)]],
  ])("lands once where %s", async (_, handlers) => {
    const commits = onCommits();
    const p = await proxied(commits.handle);
    await p.add([{ id: 1 }], appending());
    commits.arm(...handlers);
    await p.add([{ id: 2 }], appending());
    expect(await p.rows("id")).toEqual([["1"], ["2"]]);
    expect((await p.describe()).snapshots).toHaveLength(2);
  });

  test("keeps its files while it may yet arrive, and the next run finds it", async () => {
    const commits = onCommits();
    const p = await proxied(commits.handle);
    await p.add([{ id: 1 }], appending());
    const held = [];
    commits.arm(...Array.from({ length: 4 }, () => (call) => (held.push(call), failure(502))));
    p.put([{ id: 2 }]);
    const { loads } = await p.runManifest(p.manifest(p.source, appending()));
    expect(loads[0].error_message).toContain("It is not known whether the commit holds");
    expect((await held[0].forward()).status).toBe(200);
    await p.load(p.source, appending());
    expect(await p.rows("id")).toEqual([["1"], ["2"]]);
    expect((await p.ledger()).map(({ status }) => status)).toEqual([
      "committed",
      "committed",
      "committed",
    ]);
  });
});

test("a refused commit leaves no file, and a table that it only created is loaded afresh", async () => {
  const commits = onCommits();
  const p = await proxied(commits.handle);
  commits.arm(() => failure(403, "read only"));
  p.write("d/001.jsonl", '{"id":"a","gone":1,"items":[1]}\n');
  expect(await p.refusal(p.source, { options: NESTED })).toContain("HTTP 403 read only");
  expect(
    filesIn(`${fixture.warehouse}/${p.schema}`).filter((name) => /parquet$|avro$/.test(name)),
  ).toEqual([]);
  await p.add([{ id: 1, items: ["x"] }], { options: { ...NESTED, partition_by: "id" } });
  expect(await p.rows("id")).toEqual([["1"]]);
  expect(await p.rows("value", "t__items")).toEqual([["x"]]);
  expect((await p.describe()).fields).not.toHaveProperty("gone");
});

describe("B5: between our read and our commit, another writer", () => {
  const REWRITE = `table = catalog.load_table(name); table.overwrite(table.scan().to_arrow())`;

  test("appends, and our append goes on top without being written again", async () => {
    const commits = onCommits();
    const p = await proxied(commits.handle);
    await p.add([{ id: 1 }], appending());
    let ours;
    commits.arm(async () => {
      ours = filesIn(`${fixture.warehouse}/${p.schema}/t/data`);
      await p.appendTheirs([{ id: 9 }]);
    });
    await p.add([{ id: 2 }], appending());
    expect(await p.rows("id")).toEqual([["1"], ["2"], ["9"]]);
    expect(filesIn(`${fixture.warehouse}/${p.schema}/t/data`)).toEqual(
      expect.arrayContaining(ours),
    );
  });

  test("rewrites the files, and then appends: its rows stay, and a replaced row does not return", async () => {
    const commits = onCommits();
    const p = await proxied(commits.handle);
    await p.add(
      [
        { id: 1, v: "a" },
        { id: 2, v: "a" },
      ],
      merging(),
    );
    commits.arm(
      async () => {
        await p.python(REWRITE);
      },
      async () => {
        await p.appendTheirs([{ id: 9, v: "theirs" }]);
      },
    );
    expect(await p.add([{ id: 1, v: "b" }], merging())).toMatchObject({ updated_rows: 1 });
    expect(await p.rows("id, v")).toEqual([
      ["1", "b"],
      ["2", "a"],
      ["9", "theirs"],
    ]);
  });

  test("is one of several rowprints, and each one's rows and checkpoint land", async () => {
    const p = await proxied();
    const sources = [1, 2, 3, 4].map((id) => {
      p.write(`s${id}.csv`, `id\n${id}\n`);
      return { type: "file", path: `s${id}.csv` };
    });
    await Promise.all(sources.map((source) => p.load(source, merging())));
    expect(await p.rows("id")).toEqual([["1"], ["2"], ["3"], ["4"]]);
    expect(JSON.parse((await p.describe()).properties["rowprint.state"]).checkpoints).toHaveLength(
      4,
    );
  });
});

describe("a catalog that commits one table at a time", () => {
  async function killedBetweenTables(strategy) {
    const p = await proxied(withoutTransactions);
    const keys = { strategy: { unique_key: "id", ...strategy }, options: NESTED };
    await p.add(
      [
        { id: 1, items: [1] },
        { id: 2, items: [2] },
      ],
      keys,
    );
    p.put([{ id: 1, items: [10, 11], notes: ["new"] }]);
    p.save(keys);
    expect((await p.cli(["run", "m.json"], { ROWPRINT_CRASH_AT: "before_publish" })).signal).toBe(
      "SIGKILL",
    );
    expect(await p.rows("value", "t__items")).toEqual([["1"], ["2"]]);
    return { p, keys };
  }

  test("has its children completed by the next run, even after another engine rewrote them", async () => {
    const { p, keys } = await killedBetweenTables({ mode: "incremental_merge" });
    expect((await p.cli(["query", "m.json", `from ${p.schema}.t`])).stderr).toContain(
      "do not have the load",
    );
    await p.python(
      `table = catalog.load_table(name); table.overwrite(table.scan().to_arrow())`,
      "t__items",
    );
    await p.load(p.source, keys);
    expect(await p.rows("value", "t__items")).toEqual([["10"], ["11"], ["2"]]);
    expect(await p.rows("value", "t__notes")).toEqual([["new"]]);
    expect((await p.ledger()).map(({ status }) => status)).toEqual([
      "committed",
      "committed",
      "committed",
    ]);
  });

  test("has the versions of scd2 closed in its children too", async () => {
    const { p, keys } = await killedBetweenTables({ mode: "scd2" });
    await p.load(p.source, keys);
    expect(await p.rows("value, __rowprint__is_current", "t__items")).toEqual([
      ["1", "false"],
      ["10", "true"],
      ["11", "true"],
      ["2", "true"],
    ]);
  });

  test("completes a child whose commit was lost within the same run, once", async () => {
    const commits = onCommits();
    const p = await proxied(
      async (call) => (await withoutTransactions(call)) ?? commits.handle(call),
    );
    commits.arm(() => {}, applyThen("drop"));
    await p.add([{ id: 1, a: [1], b: [2] }], appending(NESTED));
    expect([await p.rows("value", "t__a"), await p.rows("value", "t__b")]).toEqual([
      [["1"]],
      [["2"]],
    ]);
  });
});

describe("signing in", () => {
  test("L1: a bearer token goes with every request, under the catalog's prefix, and appears nowhere", async () => {
    const token = "Canary@9";
    const p = await proxied(
      (call) => {
        if (call.headers.authorization !== `Bearer ${token}`)
          return failure(401, `no such ${call.headers.authorization}`);
        if (call.path === "/v1/config?warehouse=my%20lake")
          return json(200, { defaults: {}, overrides: { prefix: "a/b" } });
        return call.path.startsWith("/v1/a/b/")
          ? call.forward(call.path.replace("/a/b", ""))
          : failure(400);
      },
      { warehouse: "my lake", auth: { type: "bearer", token } },
    );
    await p.add([{ id: 1 }], appending());
    const message = await p.refusal(p.source, { auth: { type: "bearer", token: `${token}x` } });
    expect(message).toMatch(/HTTP 401 no such Bearer \*\*\*\nCheck sink.auth/);
    const { location } = await p.describe();
    const stored = filesIn(`${location}/metadata`).map((name) =>
      readFileSync(`${location.replace("file:", "")}/metadata/${name}`),
    );
    expect(JSON.stringify([await p.events(), await p.ledger(), stored.join()])).not.toContain(
      "Canary",
    );
  });

  test("OAuth2 client credentials get a token, and another when it is refused", async () => {
    let issued = 0;
    let valid, form;
    const p = await proxied(
      (call) => {
        if (call.path === "/v1/oauth/tokens") {
          form = Object.fromEntries(new URLSearchParams(call.body));
          if (form.client_secret !== "s&cret")
            return json(401, { error: `invalid_client ${call.body}` });
          valid = `token-${++issued}`;
          return json(200, { access_token: valid, token_type: "bearer", expires_in: 3600 });
        }
        if (isCommit(call) && issued === 1) valid = "expired";
        return call.headers.authorization === `Bearer ${valid}` ? undefined : failure(401);
      },
      { auth: { type: "oauth2_client_credentials", client_id: "me", client_secret: "s&cret" } },
    );
    await p.add([{ id: 1 }], appending());
    expect([issued, await p.rows("id")]).toEqual([2, [["1"]]]);
    expect(form).toMatchObject({
      grant_type: "client_credentials",
      client_id: "me",
      scope: "catalog",
    });
    const auth = {
      type: "oauth2_client_credentials",
      client_id: "me",
      client_secret: "Canary9 ~!(x)",
    };
    const message = await p.refusal(p.source, { auth });
    expect(message).toContain("gave no token for the Iceberg catalog: HTTP 401 invalid_client");
    expect(message).not.toContain("Canary9");
  });

  test.each([
    [
      "a redirect, which is not followed",
      { status: 307, headers: { location: "/elsewhere" } },
      "HTTP 307",
    ],
    ["a web page", { status: 200, body: "<html>" }, "is not an Iceberg catalog's"],
  ])("%s fails the load", async (_, reply, message) => {
    const p = await proxied(() => reply);
    p.put([{ id: 1 }]);
    expect(await p.refusal(p.source)).toContain(message);
    expect(p.seen.map(({ path }) => path)).not.toContain("/elsewhere");
  });
});

describe("SeaweedFS's catalog and S3", () => {
  const readerOf = (s3) => ({
    prefix: s3.bucket,
    "s3.endpoint": s3.endpoint,
    "s3.region": s3.region,
    "s3.access-key-id": s3.credentials.accessKeyId,
    "s3.secret-access-key": s3.credentials.secretAccessKey,
  });

  test("take signed requests, merges of nested rows, a new column and maintain", async () => {
    const s3 = await tableBucket();
    const auth = { type: "sigv4", service: "s3tables" };
    const p = restLake(s3.catalog, { prefix: s3.bucket, auth }, readerOf(s3));
    const keys = merging({ ...NESTED, partition_by: "day(at)", snapshot_age: "0 s" });
    await p.add(
      [1, 2].map((id) => ({ id, at: "2030-01-01", items: [id] })),
      keys,
    );
    await p.add([{ id: 2, at: "2030-01-02", v: "new", items: [3] }], keys);
    expect(contents(await p.describe())).toEqual(["data", "data", "positions"]);
    p.save(keys);
    expect(await p.cli(["maintain", "m.json"], s3.env)).toMatchObject({ code: 0 });
    expect(await p.rows("id, v")).toEqual([
      ["1", null],
      ["2", "new"],
    ]);
    expect(await p.rows("value", "t__items")).toEqual([["1"], ["3"]]);
    expect(await s3.list("default/t/data/")).toHaveLength(2);
  });

  test("are reached with the credentials that the catalog vends, and with none of our own", async () => {
    const s3 = await tableBucket();
    const { prefix: _, ...config } = readerOf(s3);
    const proxy = await catalogProxy(s3.catalog, async (call) => {
      const reply = await call.forward();
      if (
        call.headers["x-iceberg-access-delegation"] !== "vended-credentials" ||
        !reply.body.includes('"metadata":')
      )
        return reply;
      const vended = [
        { prefix: "s3://", config: { ...config, "s3.secret-access-key": "for another place" } },
        {
          prefix: `s3://${s3.bucket}/`,
          config: { ...config, "s3.session-token-expires-at-ms": String(Date.now() + 1000) },
        },
      ];
      return {
        ...reply,
        body: reply.body.replace("{", `{"storage-credentials":${JSON.stringify(vended)},`),
      };
    });
    const p = restLake(s3.catalog, { url: proxy.url, prefix: s3.bucket }, readerOf(s3));
    vi.stubEnv("AWS_ACCESS_KEY_ID", "");
    vi.stubEnv("AWS_SECRET_ACCESS_KEY", "");
    await p.add(
      [
        { id: 1, v: "a" },
        { id: 2, v: "a" },
      ],
      merging(),
    );
    await p.add([{ id: 1, v: "b" }], merging());
    expect(await p.rows("id, v")).toEqual([
      ["1", "b"],
      ["2", "a"],
    ]);
  });
});
