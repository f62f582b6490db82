import { z } from "zod";
import type { Project } from "../manifest/pipeline.ts";

interface RunReference {
  run: { runId: string };
  job: { namespace: string; name: string };
}

/** The body of OpenLineage's `parent` facet. */
export interface ParentRun extends RunReference {
  root: RunReference;
}

const Reference = z.object({
  run: z.object({ runId: z.guid() }),
  job: z.object({ namespace: z.string().min(1), name: z.string().min(1) }),
});
const Context = z.object({ parent: Reference.extend({ root: Reference.nullish() }).nullish() });

// A namespace may be a URI, and a job's name may hold slashes.
const REFERENCE_ID = /^((?:[a-z][\w+.-]*:\/\/)?[^/]+)\/(.+)\/([^/]+)$/i;

/** The run that started this one, if the environment names it. A wrong value is only a warning. */
export function parentFromEnv(
  env: Project["env"],
  warn: (message: string) => void,
): ParentRun | undefined {
  function fromContext(): ParentRun | undefined {
    if (!env.OPENLINEAGE_CONTEXT) return undefined;
    try {
      const { parent } = Context.parse(JSON.parse(env.OPENLINEAGE_CONTEXT));
      return parent ? asParent(parent, parent.root ?? undefined) : undefined;
    } catch {
      warn(
        'OPENLINEAGE_CONTEXT is ignored. It must be JSON such as {"parent": {"run": {"runId": UUID}, "job": {"namespace": TEXT, "name": TEXT}}}.',
      );
      return undefined;
    }
  }

  function fromId(variable: string): RunReference | undefined {
    const text = env[variable]?.trim();
    if (!text) return undefined;
    const [, namespace, name, runId] = REFERENCE_ID.exec(text) ?? [];
    const { data } = Reference.safeParse({ run: { runId }, job: { namespace, name } });
    if (!data) warn(`${variable} is ignored. It must be NAMESPACE/JOB/RUN_ID, ending in a UUID.`);
    return data;
  }

  function fromIds(): ParentRun | undefined {
    const parent = fromId("OPENLINEAGE_PARENT_ID");
    return parent && asParent(parent, fromId("OPENLINEAGE_ROOT_PARENT_ID"));
  }

  return fromContext() ?? fromIds();
}

/** A run as its children name it. With no root above it, it is the root. */
export function asParent({ run, job }: RunReference, root: RunReference | undefined): ParentRun {
  const self = { run: { runId: run.runId }, job: { namespace: job.namespace, name: job.name } };
  return { ...self, root: root ?? self };
}
