import { compile } from "json-schema-to-typescript";
import { format } from "oxfmt";
import { z } from "zod";

const VARIABLE = { $ref: "#/definitions/Variable" };

/** Draft 7 is what editors' YAML and JSON support understands best. */
function toJsonSchema(schema) {
  return z.toJSONSchema(schema, { io: "input", target: "draft-7" });
}

/** Rebuilds a JSON Schema from the leaves up. */
function mapSchema(schema, change) {
  const map = (inner) => (typeof inner === "object" ? mapSchema(inner, change) : inner);
  // A variable fits every alternative, so none may exclude the others.
  const { oneOf, ...copy } = schema;
  if (oneOf) copy.anyOf = oneOf.map(map);
  for (const key of ["properties", "definitions"].filter((name) => name in schema)) {
    copy[key] = Object.fromEntries(Object.entries(schema[key]).map(([k, v]) => [k, map(v)]));
  }
  for (const key of ["items", "additionalProperties"].filter((name) => name in schema)) {
    copy[key] = map(schema[key]);
  }
  for (const key of ["anyOf", "allOf"].filter((name) => name in schema)) {
    copy[key] = schema[key].map(map);
  }
  return change(copy);
}

function omit(schema, keyword) {
  return Object.fromEntries(Object.entries(schema).filter(([key]) => key !== keyword));
}

function or({ description, anyOf, allOf, ...rest }, alternative) {
  const own = anyOf ?? allOf ?? [rest];
  return { ...(description && { description }), anyOf: [...own, alternative] };
}

/** `null` unsets an optional key, such as one inherited from the defaults. */
function allowNull(schema) {
  if (!schema.properties) return schema;
  const properties = Object.entries(schema.properties).map(([key, property]) => [
    key,
    schema.required?.includes(key) ? property : or(property, { type: "null" }),
  ]);
  return { ...schema, properties: Object.fromEntries(properties) };
}

function allowVariable(field) {
  const schema = omit(field, "secret");
  const isNarrow = ["const", "enum", "pattern"].some((key) => key in schema);
  const isNotText = ["boolean", "integer", "number"].includes(schema.type);
  return isNarrow || isNotText ? or(schema, VARIABLE) : schema;
}

function forEditors(title, forms) {
  const written = mapSchema(toJsonSchema(z.union(forms)), (it) => allowVariable(allowNull(it)));
  const { $schema, definitions } = written;
  const tops = (written.anyOf ?? [written]).map(({ type, properties, required }) => ({
    type,
    properties,
    required,
    patternProperties: { "^x-": { description: "Your own: a place for YAML anchors" } },
    additionalProperties: false,
  }));
  const Variable = { type: "string", pattern: String.raw`\$\{[A-Za-z_]\w*(:-[^}]*)?\}` };
  const body = tops.length > 1 ? { anyOf: tops } : tops[0];
  return JSON.stringify({ $schema, title, ...body, definitions: { ...definitions, Variable } });
}

async function forPrograms(schema) {
  const json = mapSchema(toJsonSchema(schema), (node) => allowNull(omit(node, "minItems")));
  const records = { tsType: "Iterable<object> | AsyncIterable<object>" };
  const plain = mapSchema(json, (node) => {
    // Spelt out for projects with `exactOptionalPropertyTypes`.
    if (node.type === "null") return { tsType: "null | undefined" };
    return node.isIterable ? records : node;
  });
  const bannerComment = "// Generated from the Zod schemas by `npm run schemas`. Do not edit.";
  const types = await compile(plain, "Manifest", { bannerComment, format: false });
  return (
    types
      .replaceAll(/\/\*\*\s*\n\s*\* ([^\n]*)\n\s*\*\//g, "/** $1 */")
      .replaceAll(/^export (?!type Manifest\b)/gm, "")
      // So that a manifest declared `as const` fits.
      .replaceAll(/(?<!\/\*\*.*)\b\w+\[\]/g, "(readonly $&)")
  );
}

/** The generated files by path, from the manifest module's `writtenSchemas` and the connectors. */
export async function schemaFiles(writtenSchemas, connectors) {
  const inFiles = writtenSchemas(connectors);
  const inPrograms = writtenSchemas(connectors, z.unknown().meta({ isIterable: true }));
  const files = {
    "schema/manifest.json": forEditors("rowprint manifest", [
      inFiles.single,
      inFiles.batch,
      inFiles.models,
    ]),
    "schema/project.json": forEditors("rowprint.yaml", [inFiles.project]),
    "src/manifest/manifest-type.ts": await forPrograms(
      z.union([inPrograms.single, inPrograms.batch, inPrograms.models]),
    ),
  };
  for (const [path, text] of Object.entries(files)) {
    files[path] = (await format(path, text, { printWidth: 100 })).code;
  }
  return files;
}
