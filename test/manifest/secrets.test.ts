import { expect, test } from "vitest";
import { FILE, load, problemsIn, SINK } from "./support.ts";

const URL = "postgres://me:Canary@9@db/shop";
const withUrl = (url) => `source:\n  type: postgres\n  url: ${url}\n  table: t\n${SINK}`;

test.each([
  withUrl(`"${URL}`),
  withUrl(`${URL}: x`),
  withUrl(`[${URL}]`),
  withUrl("!Canary x"),
  withUrl("*Canary"),
  withUrl("postgres://me:Canary${9@db/shop"),
  `source: {type: postgres, url: postgres://me:x,Canary@9@db/shop, table: t}\n${SINK}`,
  `source:\n  ${URL}: x\n${SINK}`,
  `source: ${URL}\n${SINK}`,
  `source: {type: "${URL}"}\n${SINK}`,
  `source: {connection: "${URL}"}\n${SINK}`,
  `source: {type: postgres, uri: "${URL}", password: Canary9}\n${SINK}`,
  `source: {type: file, path: a, options: {max_threads: "\${SECRET}"}}\n${SINK}`,
  URL,
])("L1: the error for %j holds no password", async (manifest) => {
  const files = {
    ".env": "SECRET=Canary9",
    "rowprint.yaml": "connections: {a: {type: file, path: a}}",
  };
  expect((await problemsIn(manifest, files)).join("\n")).not.toContain("Canary");
});

test.each([
  [URL, "Canary@9"],
  ["postgres://me:Canary%409@db/shop", "Canary%409"],
  ["postgres://me:two words@db/shop", "two words"],
  ["postgres://db/shop?password=Canary9&x=1", "Canary9"],
  ["host=db password=Canary9", "Canary9"],
  ["${DB}", "Canary@9"],
])("L1: the secret in %s is known", async (url, secret) => {
  expect((await load(withUrl(url), { ".env": `DB=${URL}` })).secrets).toContain(secret);
});

test("L1: so are a connection's password and the OpenLineage keys, but not an address", async () => {
  const { secrets } = await load(`source: {connection: shop, table: t}\n${SINK}`, {
    ".env": "OPENLINEAGE_API_KEY=from-env",
    "rowprint.yaml": `connections: {shop: {type: postgres, url: "${URL}"}}
openlineage: {url: "http://127.0.0.1:5000", api_key: from-file}`,
  });
  const envKey = process.env.OPENLINEAGE_API_KEY ?? "from-env";
  expect(secrets).toEqual(expect.arrayContaining(["Canary@9", "from-file", envKey]));
  expect(secrets).not.toContain("http://127.0.0.1:5000");
});

test("L1: the hash follows what is written, but not passwords, variables or layout", async () => {
  const hashOf = async (text, env = "") => (await load(text, { ".env": env })).hash;
  const hash = await hashOf(withUrl(URL));
  for (const password of ["x", "postgres", "a/b c"]) {
    expect(await hashOf(withUrl(`postgres://me:${password}@db/shop`))).toBe(hash);
  }
  expect(await hashOf(withUrl("postgres://me:x@db/other"))).not.toBe(hash);
  const withDefault = (password) => withUrl(`\${RP_DB:-postgres://me:${password}@db/shop}`);
  expect(await hashOf(withDefault("one"))).toBe(await hashOf(withDefault("two")));
  expect(await hashOf(withUrl("${DB}"), "DB=a")).toBe(await hashOf(withUrl("${DB}"), "DB=b"));
  expect(await hashOf(`# note\n${SINK}${FILE}`)).toBe(await hashOf(FILE + SINK));
});
