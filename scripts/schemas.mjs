// Writes the editors' JSON Schemas and the library's Manifest type from the Zod schemas.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "./lib/build.mjs";
import { ROOT } from "./lib/paths.mjs";
import { schemaFiles } from "./lib/schema-files.mjs";

await build();
const { writtenSchemas } = await import("../dist/manifest/schema.js");
const { connectors } = await import("../dist/pipeline/connectors.js");

for (const [path, text] of Object.entries(await schemaFiles(writtenSchemas, connectors))) {
  writeFileSync(join(ROOT, path), text);
}
