import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { writtenSchemas } from "../../src/manifest/schema.ts";
import { outlineOf } from "../../src/manifest/outline.ts";
import { connectors, load } from "./support.ts";

const page = readFileSync(new URL("../../docs/manifest.md", import.meta.url), "utf8");
const blocks = [...page.matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) => text);
const settings = blocks.find((text) => text.startsWith("# rowprint.yaml"));

test.each(blocks.filter((text) => text !== settings))("example %# is valid", async (manifest) => {
  const files = { "rowprint.yaml": settings, ".env": "SHOP_URL=postgres://db/shop" };
  expect((await load(manifest, files)).tables.length).toBeGreaterThan(0);
});

test("the page names every key of a manifest, a source and a sink", () => {
  const { members } = outlineOf(writtenSchemas(connectors).single);
  const keys = [members, members.get("source").members, members.get("sink").members].flatMap(
    (level) => [...level.keys()],
  );
  expect(keys.filter((key) => !page.includes(`\`${key}`))).toEqual([]);
});
