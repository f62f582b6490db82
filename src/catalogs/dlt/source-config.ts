import { z } from "zod";
import { DEFAULT_ENV, parseDatasetUrn } from "../../lineage/datahub/urns.ts";
import { environment } from "../../manifest/datahub.ts";
import { DEFAULT_FOLDER, withHome } from "./folder.ts";
import { RunHistory } from "./time-window.ts";

/** Python's pattern, which is matched from a name's start. */
function toRegExp(pattern: string, ignoresCase: boolean): RegExp {
  const body = pattern
    .replace(/^\(\?i\)/, "")
    .replaceAll(/\\.|\(\?P</g, (it) => ({ "\\A": "^", "\\Z": "$", "(?P<": "(?<" })[it] ?? it);
  // Alone first, so that a stray parenthesis cannot close the group around it.
  const { source } = new RegExp(body);
  return new RegExp(`^(?:${source})`, ignoresCase || pattern.startsWith("(?i)") ? "i" : "");
}

function isPattern(pattern: string): boolean {
  try {
    toRegExp(pattern, false);
    return true;
  } catch {
    return false;
  }
}

const patterns = z.array(
  z.string().refine(isPattern, "must be a regular expression, such as prod_.* or ^shop$"),
);

const PipelinePattern = z
  .strictObject({
    allow: patterns.default([".*"]),
    deny: patterns.default([]),
    ignoreCase: z.boolean().default(true),
  })
  .transform(({ allow, deny, ignoreCase }) => {
    const [allowed = [], denied = []] = [allow, deny].map((all) =>
      all.map((it) => toRegExp(it, ignoreCase)),
    );
    return (name: string) =>
      allowed.some((it) => it.test(name)) && !denied.some((it) => it.test(name));
  });

const name = z
  .string()
  .nullish()
  .transform((value) => value || undefined);

const urns = z.array(
  z
    .string()
    .refine(
      (urn) => environment.safeParse(parseDatasetUrn(urn)?.env).success,
      "must be a URN such as urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.orders,PROD)",
    ),
);

const byName = <T extends z.ZodType>(shape: T) =>
  z
    .record(z.string(), shape)
    .transform((record) => new Map(Object.entries<z.output<T>>(record)))
    .prefault({});

/** The `config` of DataHub's `dlt` source, with its defaults. */
export const SourceConfig = z.strictObject({
  pipelines_dir: z.string().min(1).default(DEFAULT_FOLDER).transform(withHome),
  pipeline_pattern: PipelinePattern.prefault({}),
  include_lineage: z.boolean().default(true),
  platform_instance: name,
  env: environment.default(DEFAULT_ENV),
  destination_platform_map: byName(
    z.strictObject({ database: name, platform_instance: name, env: environment.optional() }),
  ),
  source_dataset_urns: byName(urns),
  source_table_dataset_urns: byName(byName(urns)),
  include_run_history: z.boolean().default(false),
  run_history_config: RunHistory.optional(),
  stateful_ingestion: z
    .strictObject({
      enabled: z.boolean().default(false),
      remove_stale_metadata: z.boolean().default(true),
      fail_safe_threshold: z.number().min(0).max(100).default(75),
      ignore_old_state: z.boolean().default(false),
      ignore_new_state: z.boolean().default(false),
      state_provider: z.unknown().optional(),
      max_checkpoint_state_size: z.unknown().optional(),
    })
    .prefault({}),
});
export type SourceConfig = z.output<typeof SourceConfig>;
