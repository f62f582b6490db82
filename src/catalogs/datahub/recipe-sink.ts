import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { serverAt, serverOf } from "../../lineage/datahub/address.ts";
import { ProposalFile } from "../../lineage/datahub/file.ts";
import type { Origin, Outlet } from "../../lineage/datahub/proposal.ts";
import { DataHubServer, type ServerSettings } from "../../lineage/datahub/server.ts";
import type { Project } from "../../manifest/pipeline.ts";
import { messageOf, RowprintError } from "../../model/errors.ts";
import type { Recipe, RestSink } from "./recipe.ts";

function pem(
  config: RestSink,
  key: `${"ca_certificate" | "client_certificate" | "client_key"}_path`,
) {
  const path = config[key];
  try {
    return path ? readFileSync(path) : undefined;
  } catch (cause) {
    throw new RowprintError("manifest", `sink.config.${key} cannot be read: ${messageOf(cause)}`, {
      hint: "Give the path of a PEM file.",
      cause,
    });
  }
}

function serverSettings(config: RestSink, project: Project): ServerSettings {
  const token = config.token || undefined;
  const server = config.server
    ? serverAt(config.server, "sink.config.server", token)
    : serverOf(project, { token });
  if (!server)
    throw new RowprintError("manifest", "The recipe names no DataHub server", {
      hint: "Give it a sink of the type datahub-rest, with config.server, or of the type file. Or set DATAHUB_GMS_URL.",
    });
  const cert = pem(config, "client_certificate_path");
  return {
    ...server,
    headers: config.extra_headers ?? undefined,
    timeoutMs: config.timeout_sec ? config.timeout_sec * 1000 : undefined,
    retries: config.retry_max_times ?? undefined,
    batchProposals: config.max_per_batch ?? undefined,
    tls: {
      ca: pem(config, "ca_certificate_path"),
      cert,
      key: pem(config, "client_key_path") ?? cert,
      ...(config.disable_ssl_verification && { rejectUnauthorized: false }),
    },
  };
}

export function outletOf(
  { sink }: Recipe,
  project: Project,
  origin: Origin,
  signal: AbortSignal,
): Outlet {
  if (sink.type === "datahub-rest")
    return new DataHubServer(serverSettings(sink.config, project), origin, signal);
  if (sink.config.filename.includes("://"))
    throw new RowprintError("manifest", "sink.config.filename is a URL", {
      hint: "Give a local path.",
    });
  return new ProposalFile(resolve(sink.config.filename), origin);
}
