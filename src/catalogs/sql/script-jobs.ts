import { isAbsolute, relative, resolve, sep } from "node:path";
import type { JobDescription } from "../../lineage/description.ts";
import type { JobNode } from "../../lineage/graph/graph.ts";
import type { ScriptTarget } from "../../lineage/sql/analyse-script.ts";
import type { Dialect } from "../../lineage/sql/dialects.ts";
import { datasetKey } from "../../model/dataset.ts";
import { sqlJob } from "../sql-job.ts";
import { datasetOfFile, type Script, type Scripts } from "./scripts.ts";

export const SCRIPT_JOBS = "sql";
const TYPES = { table: "sql.script", schema: "sql.schema" };

const MAX_MARKED_PROBLEMS = 100;

/** From the project's folder, so that a job keeps its name wherever that is checked out. */
function nameOfFile(path: string, root: string): string {
  const nearby = relative(root, path);
  return nearby.startsWith(`..${sep}`) || isAbsolute(nearby) ? path : nearby;
}

/** Whether an import of one of these files or folders made the job. */
export function isFrom({ name, type }: JobNode, paths: string[], root: string): boolean {
  const place = resolve(root, name.split("#")[0] ?? name) + name.replace(/^[^#]*/, "");
  const isWithin = (path: string) => place.startsWith(path + sep) || place.startsWith(`${path}#`);
  return Object.values(TYPES).includes(type ?? "") && paths.some(isWithin);
}

/** The file stands in for what its unanalysed statements fill, and for the result of its bare query. */
function withProblems(script: Script): ScriptTarget[] {
  const unresolved = script.problems
    .filter(({ isMarked }) => !isMarked || script.targets.length === 0)
    .slice(0, MAX_MARKED_PROBLEMS)
    .map(({ line, message }) => ({ reason: `Line ${line}: ${message}` }));
  if (unresolved.length === 0) return script.targets;
  const dataset = datasetOfFile(script);
  const isOwn = (target: ScriptTarget) => datasetKey(target.dataset) === datasetKey(dataset);
  const own = script.targets.find(isOwn) ?? {
    dataset,
    isView: false,
    inputs: [],
    statements: [],
    derivation: { mappings: [], influences: [], unresolved: [] },
  };
  const derivation = {
    ...own.derivation,
    unresolved: [...own.derivation.unresolved, ...unresolved],
  };
  return [...script.targets.filter((target) => !isOwn(target)), { ...own, derivation }];
}

/** A job for each table that a file fills, since a job's every input counts as feeding its every output. */
export function scriptJobs(scripts: Scripts, dialect: Dialect, root: string): JobDescription[] {
  const targets = scripts.all.flatMap((script) => script.targets);
  const used = new Set(
    targets.flatMap(({ dataset, inputs }) => [dataset, ...inputs]).map(datasetKey),
  );
  return scripts.all.flatMap((script) => {
    const file = nameOfFile(script.path, root);
    const common = { namespace: SCRIPT_JOBS, integration: "SQL" };
    const filling = withProblems(script).map(
      ({ dataset, isView, inputs, statements, derivation }) => {
        const isFile = dataset.name === script.path;
        const definition = scripts.definitionOf(dataset);
        const query = statements.map(({ sql }) => sql).join(";\n");
        const job = {
          ...common,
          name: `${file}#${isFile ? "(script)" : dataset.name}`,
          type: TYPES.table,
          sql: query ? { query, dialect } : undefined,
          inputs: inputs.map((input) => ({
            ...input,
            columns: scripts.definitionOf(input)?.columns,
          })),
        };
        const type = isFile
          ? "script"
          : isView
            ? "view"
            : definition?.script === script
              ? "table"
              : undefined;
        return sqlJob(job, { ...dataset, type, columns: definition?.columns }, derivation);
      },
    );

    // No other job describes these. They are inputs, since nothing here fills them.
    const inputs = script.defined.flatMap(({ dataset }) => {
      const definition = scripts.definitionOf(dataset);
      const isOwn = definition?.script === script && !used.has(datasetKey(dataset));
      return isOwn ? { ...dataset, columns: definition.columns } : [];
    });
    const schema = { ...common, name: `${file}#(schema)`, type: TYPES.schema, inputs, outputs: [] };
    return inputs.length > 0 ? [...filling, schema] : filling;
  });
}
