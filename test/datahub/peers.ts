import { tmpdir } from "node:os";
import { datahubPython } from "../../scripts/lib/peers.mjs";
import { startPythonSession } from "../support/python-session.ts";

const QUIET = { DATAHUB_TELEMETRY_ENABLED: "false", RUNTIME__DLTHUB_TELEMETRY: "false" };

/** A Python with dlt and `acryl-datahub`, whose home and working folder are this one. */
export async function startPeers(folder = tmpdir()) {
  const env = { ...QUIET, HOME: folder, DLT_DATA_DIR: `${folder}/.dlt` };
  const session = startPythonSession(await datahubPython(), { env, cwd: folder });
  return {
    run: session.run,
    /** As `datahub ingest` does, without its look-up of newer releases. */
    ingest: (recipe) =>
      session.run(
        `
        from datahub.configuration.config_loader import load_config_file
        from datahub.ingestion.run.pipeline import Pipeline
        recipe = args["recipe"]
        pipeline = Pipeline.create(load_config_file(recipe) if isinstance(recipe, str) else recipe, report_to=None, no_progress=True)
        pipeline.run()
        pipeline.raise_from_status()`,
        { recipe },
      ),
    /** What is wrong with a file's proposals: each must come back from DataHub's classes with nothing lost. */
    faults: (path) =>
      session.run(
        `
        import json
        from datahub.emitter.aspect import ASPECT_MAP
        from datahub.emitter.mcp_builder import entity_supports_aspect
        from datahub.emitter.serialization_helper import post_json_transform, pre_json_transform
        from datahub.ingestion.source.file import read_metadata_file
        from datahub.metadata.urns import Urn
        def within(ours, theirs):
            if isinstance(ours, dict): return all(key in theirs and within(value, theirs[key]) for key, value in ours.items())
            if isinstance(ours, list): return len(ours) == len(theirs) and all(map(within, ours, theirs))
            return ours == theirs
        import pathlib
        proposals = json.load(open(args["path"]))
        result = [] if len(list(read_metadata_file(pathlib.Path(args["path"])))) == len(proposals) > 0 else ["not all were read"]
        for each in proposals:
            kind, value = ASPECT_MAP[each["aspectName"]], each["aspect"]["json"]
            urn = Urn.from_string(each["entityUrn"])
            fits = urn.entity_type == each["entityType"] and urn.urn() == each["entityUrn"] and entity_supports_aspect(urn.entity_type, kind)
            if each["changeType"] != "PATCH":
                aspect = kind.from_obj(post_json_transform(value))
                fits = fits and aspect.validate() and within(value, pre_json_transform(aspect.to_obj()))
            if not fits: result.append(each)`,
        { path },
      ),
    [Symbol.asyncDispose]: () => session.stop(),
  };
}
