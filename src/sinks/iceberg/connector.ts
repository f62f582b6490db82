import { homedir } from "node:os";
import { resolve } from "node:path";
import { z } from "zod";
import { parseDuration } from "../../model/time.ts";
import { hasOddStep, isS3, normaliseS3, ODD_STEP } from "../../storage/location.ts";
import { PartitionBy } from "../partitioning.ts";
import type { SinkConnector } from "../sink.ts";
import { Auth } from "./catalog/auth.ts";
import type { IcebergSettings } from "./sink.ts";

const HOUR_MS = 3_600_000;
const OTHER_STORE = /^(?!s3[an]?:|file:)[\w+.-]+:\/\//;

const keys = z.strictObject({
  url: z
    .string()
    .regex(
      /^https?:\/\/[^@?#\s/]+(\/[^?#\s]*)?$/i,
      "must be an http:// or https:// URL with no user, password or query; credentials go in auth",
    )
    .refine(
      (url) => !/^https?:/i.test(url) || URL.canParse(url),
      "has a host or port that cannot be one",
    )
    .optional()
    .meta({ description: "A REST catalog, without /v1", secret: true }),
  path: z
    .string()
    .regex(
      /^(?!\w+:\/\/)./,
      "must be a local folder for catalog.db; to keep the tables on S3, add warehouse: s3://BUCKET/PREFIX",
    )
    .optional()
    .describe("In place of `url`: a folder for the embedded catalog and, by default, its tables"),
  warehouse: z
    .string()
    .min(1)
    .refine((warehouse) => !hasOddStep(warehouse), ODD_STEP)
    .optional()
    .describe(
      "With `url`, the catalog's name for it; with `path`, the folder or s3:// prefix of new tables",
    ),
  prefix: z
    .string()
    .min(1)
    .optional()
    .describe("What follows /v1/ in a REST catalog's paths, if it does not say"),
  auth: Auth.optional().describe("How to sign in to a REST catalog"),
});

const duration = (least: number, problem: string) =>
  z.string().refine((text) => (parseDuration(text) ?? -1) >= least, problem);

const options = z.strictObject({
  partition_by: PartitionBy.optional().describe(
    "Columns, or such as day(COLUMN); by default the table keeps its partitioning",
  ),
  deletes: z
    .enum(["position", "equality", "copy_on_write"])
    .optional()
    .describe("How stored rows are changed; `position` by default"),
  snapshot_age: duration(0, 'must be a duration, such as "5 days"')
    .optional()
    .describe("`maintain` expires older snapshots; by default as the table says, else 5 days"),
  orphan_age: duration(
    HOUR_MS,
    'must be a duration of at least an hour, such as "3 days", since a running load\'s files are orphans until it commits',
  )
    .optional()
    .describe("`maintain` removes older files that no snapshot has; 3 days by default"),
});

function problemWith(given: Record<string, unknown>) {
  const has = (key: string) => given[key] !== undefined;
  if (has("url") === has("path")) {
    return has("url")
      ? {
          key: "path",
          problem: "cannot go with url. Keep url for a REST catalog, or path for the embedded one.",
        }
      : { problem: "needs a catalog. Give url for a REST catalog, or path for the embedded one." };
  }
  const { warehouse } = given;
  if (has("path") && typeof warehouse === "string" && OTHER_STORE.test(warehouse))
    return { key: "warehouse", problem: "must be a local folder, or s3://BUCKET/PREFIX." };
  const key = has("path") ? ["auth", "prefix"].find(has) : undefined;
  return key
    ? { key, problem: "is for a REST catalog. Remove it, or give url in place of path." }
    : undefined;
}

async function catalogOf(
  { url, path = "", warehouse, prefix, auth }: z.infer<typeof keys>,
  folder: string,
): Promise<Pick<IcebergSettings, "id" | "catalog">> {
  if (url) {
    const { RestCatalog } = await import("./catalog/rest.ts");
    const { origin, hostname, port, pathname, protocol } = new URL(url);
    const base = pathname.replace(/(\/v1)?\/*$/, "");
    const address = `${hostname}:${port || (protocol === "https:" ? 443 : 80)}${base}`;
    return {
      id: `iceberg://${[address, warehouse ?? prefix].filter(Boolean).join("/")}`,
      catalog: new RestCatalog({ url: origin + base, warehouse, prefix, auth }),
    };
  }
  const { SqlCatalog } = await import("./catalog/sql.ts");
  const root = resolve(folder, path);
  const place = (text: string) =>
    isS3(text)
      ? normaliseS3(text)
      : resolve(folder, text.replace(/^file:(\/\/)?/, "").replace(/^~(?=\/)/, homedir()));
  return { id: `iceberg://${root}`, catalog: new SqlCatalog(root, warehouse && place(warehouse)) };
}

export const iceberg: SinkConnector = {
  keys,
  options,
  problemWith,
  keysFor(location): Record<string, string> | undefined {
    if (/^https?:\/\//i.test(location)) return { url: location };
    const path = /^iceberg:(?:\/\/)?(.+)/is.exec(location)?.[1];
    return path === undefined ? undefined : { path };
  },
  async open(spec, context) {
    const { IcebergSink } = await import("./sink.ts");
    const {
      partition_by,
      deletes = "position",
      snapshot_age = "",
      orphan_age = "",
    } = options.parse(spec.options);
    const ages = { snapshots: parseDuration(snapshot_age), orphans: parseDuration(orphan_age) };
    const place = await catalogOf(keys.parse(spec.keys), spec.folder);
    return new IcebergSink({ ...place, deletes, partitionBy: partition_by, ages }, context);
  },
};
