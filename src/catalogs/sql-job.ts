import { type Derivation, withoutSecrets } from "../lineage/derivation.ts";
import type { DatasetDescription, JobDescription } from "../lineage/description.ts";
import { datasetKey } from "../model/dataset.ts";
import { groupBy } from "../model/lists.ts";
import { redact, secretsIn } from "../model/secrets.ts";
import { ANY_COLUMN } from "../model/transformation.ts";

/** A string, and the name that it is given to, is compared with or follows. */
const STRING = /(?:\b(\w+)(?:\s*=>?\s*|\s+))?'([^'\n]*)'/g;

/** The passwords in the strings of some SQL, such as a connection string for `dblink`. */
function secretsInSql(sql: string): string[] {
  return [...sql.matchAll(STRING)].flatMap(([, name, text = ""]) => [
    ...secretsIn(text),
    ...(name ? secretsIn(`${name}='${text}'`) : []),
  ]);
}

function schemaOf(names: string[]): { name: string }[] {
  return [...new Set(names)].flatMap((name) => (name === ANY_COLUMN ? [] : { name }));
}

/**
 * A job that fills one table, with no secret of its SQL. Where a table's columns are not known,
 * it lists those in use: backends draw an edge only between columns that a schema names.
 */
export function sqlJob(
  job: Omit<JobDescription, "outputs">,
  output: DatasetDescription,
  derivation: Derivation,
): JobDescription {
  const secrets = [...new Set(secretsInSql(job.sql?.query ?? ""))];
  const { mappings, influences } = derivation;
  const read = groupBy(
    [...mappings.flatMap(({ from }) => from), ...influences.map(({ from }) => from)],
    datasetKey,
  );
  return {
    ...job,
    sql: job.sql && { ...job.sql, query: redact(job.sql.query, secrets) },
    inputs: job.inputs.map((input) => ({
      ...input,
      columns:
        input.columns ?? schemaOf(read.get(datasetKey(input))?.map(({ column }) => column) ?? []),
    })),
    outputs: [
      {
        ...output,
        columns: output.columns ?? schemaOf(mappings.map(({ to }) => to)),
        derivation: withoutSecrets(derivation, secrets),
      },
    ],
  };
}
