import { formatTable } from "../../../model/dataset.ts";
import { RowprintError } from "../../../model/errors.ts";
import type { LoggedTable } from "../../change-log.ts";
import { gapError } from "../../gap.ts";
import { identifier, literal } from "../sql-text.ts";
import { type Names, type ServerFacts, sqlNameOf, type TableFacts } from "./facts.ts";
import { atOf, positionIn } from "./position.ts";
import { breakIn } from "./unlogged.ts";

type Rule = [isBroken: unknown, message: string, hint: string];

export const OLDEST_VERSION = 130_000;

const brokenOf = (rules: Rule[]) =>
  rules.flatMap(([isBroken, message, hint]) =>
    isBroken ? new RowprintError("source", message, { hint }) : [],
  );

export const isLost = ({ slot }: ServerFacts) => slot?.wal_status === "lost";

export function serverProblems(server: ServerFacts, names: Names): RowprintError[] {
  const { slot, publication, maxSlots } = server;
  const [user, database] = [identifier(server.user), identifier(server.database)];
  const restarting = (setting: string) =>
    `Run ALTER SYSTEM SET ${setting}; and restart the server.`;
  const makeSlot = `SELECT pg_create_logical_replication_slot(${literal(names.slot)}, 'pgoutput');`;
  const actions = "publish = 'insert, update, delete, truncate'";
  return brokenOf([
    [
      server.version < OLDEST_VERSION,
      "Change data capture needs PostgreSQL 13 or later",
      "Upgrade, or use incremental_strategy: xmin.",
    ],
    [server.isStandby, "The server is a standby", "Name the primary in the URL."],
    [
      server.walLevel !== "logical",
      `The server's wal_level is ${server.walLevel}, and must be logical`,
      restarting("wal_level = logical"),
    ],
    [
      server.maxSenders === 0,
      "The server's max_wal_senders is 0",
      restarting("max_wal_senders = 10"),
    ],
    [
      !server.mayReplicate,
      `The role ${server.user} may not replicate`,
      `Run ALTER ROLE ${user} REPLICATION;`,
    ],
    [
      !slot && names.ownsSlot && server.freeSlots <= 0,
      `All ${maxSlots} of the server's max_replication_slots are taken`,
      restarting(`max_replication_slots = ${maxSlots + 10}`),
    ],
    [
      (!slot || isLost(server)) && !names.ownsSlot,
      `The replication slot ${names.slot} ${slot ? "has lost its WAL" : "does not exist"}`,
      `${slot ? "Drop it, and run" : "Run"} ${makeSlot} Tables that have a position then need --full-refresh.`,
    ],
    [
      slot && (slot.plugin !== "pgoutput" || slot.database !== server.database),
      `The replication slot ${names.slot} is not a pgoutput slot of ${server.database}`,
      `Drop it or name another, and run ${makeSlot}`,
    ],
    [
      !publication && names.ownsPublication && !server.mayCreate,
      `The role ${server.user} may not create a publication`,
      `Run GRANT CREATE ON DATABASE ${database} TO ${user}; or name an existing one in source.options.publication.`,
    ],
    [
      publication &&
        !(
          publication.pubinsert &&
          publication.pubupdate &&
          publication.pubdelete &&
          publication.pubtruncate
        ),
      `The publication ${names.publication} leaves out some kinds of change`,
      `Run ALTER PUBLICATION ${identifier(names.publication)} SET (${actions});`,
    ],
  ]);
}

function gapIn(
  { position: saved }: LoggedTable,
  facts: TableFacts,
  server: ServerFacts,
  names: Names,
): string | undefined {
  if (!saved) return undefined;
  const position = positionIn(saved);
  const { at } = position;
  const confirmed = server.slot?.confirmed_flush_lsn;
  if (!server.slot) return `the replication slot ${names.slot} is gone`;
  if (isLost(server))
    return `the server has removed WAL that the slot ${names.slot} needed (see max_slot_wal_keep_size)`;
  if (confirmed && atOf(confirmed) > at) return `the slot ${names.slot} now starts at ${confirmed}`;
  if (server.end && atOf(server.end) < at)
    return `the server's log ends at ${server.end}, so it is another server or was restored`;
  return breakIn(position, facts, names.publication);
}

const nameOf = ({ stream }: LoggedTable) =>
  stream.table ? formatTable(stream.table) : stream.address;

export const gapOf = (table: LoggedTable, reason: string) =>
  gapError(nameOf(table), String(table.position?.native), reason);

/** `all` are the oids of every table that is to be followed. */
export function tableProblems(
  table: LoggedTable,
  facts: TableFacts,
  server: ServerFacts,
  names: Names,
  all: number[],
): RowprintError[] {
  const { key, request } = table;
  const [name, sql, publication] = [nameOf(table), sqlNameOf(table), identifier(names.publication)];
  const instead = "Use incremental_column, or the mode snapshot_diff.";
  if (!["r", "p"].includes(facts.kind) || facts.leaves.some(({ isLogged }) => !isLogged))
    return brokenOf([
      [
        true,
        `The log has no changes of ${name}, which is a view or an unlogged or foreign table`,
        instead,
      ],
    ]);

  const loaded = (column: string) => request.columns?.includes(column) ?? true;
  const generated = facts.generated.filter(loaded);
  const unfit = facts.leaves.filter(
    ({ identity }) =>
      identity && (key.length === 0 || key.some((column) => !identity.includes(column))),
  );
  const { published } = facts;
  const ofKey = facts.uniques.filter(({ columns }) => columns.every((each) => key.includes(each)));
  const deferrable =
    table.matchesByKey && ofKey.every(({ isDeferrable }) => isDeferrable) ? ofKey[0] : undefined;
  const unpublished = request.columns?.filter(
    (column) => published?.attnames?.includes(column) === false && !generated.includes(column),
  );
  const options = "WITH (publish_via_partition_root = true);";
  const gap = gapIn(table, facts, server, names);
  return [
    ...brokenOf([
      [
        facts.hasHeirs,
        `Other tables inherit from ${name}, and the log does not count their rows as its own`,
        `Load those tables instead. Or: ${instead}`,
      ],
      [
        facts.ancestors.some((oid) => all.includes(oid)),
        `${name} is a partition of a table that is loaded too`,
        "Load only one of the two.",
      ],
      [
        generated.length > 0,
        `The log has no values for the generated column ${generated.join(", ")} of ${name}`,
        `Leave it out with source.options.exclude: ${JSON.stringify(generated)}, and compute it in a model.`,
      ],
      [
        deferrable,
        `The constraint ${deferrable?.name} of ${name} is deferrable, so the log may show two rows with one key`,
        "Make it NOT DEFERRABLE, name another key in sink.strategy.unique_key, or use the mode incremental_append.",
      ],
      [
        unfit.length > 0,
        `The replica identity of ${name} ${key.length > 0 ? `lacks its key, ${key.join(", ")}` : "does not identify its rows"}`,
        `Give it a primary key, or run ${unfit.map((leaf) => `ALTER TABLE ${leaf.name} REPLICA IDENTITY FULL;`).join(" ")}`,
      ],
      [
        !published && names.ownsPublication && !facts.isOwner,
        `The role ${server.user} does not own ${name}, and so cannot publish it`,
        `Have its owner run CREATE PUBLICATION NAME FOR TABLE ${sql} ${options} and put NAME in source.options.publication.`,
      ],
      [
        !published && !names.ownsPublication,
        `${name} is not in the publication ${names.publication}`,
        server.publication
          ? `Run ALTER PUBLICATION ${publication} ADD TABLE ${sql};${facts.kind === "p" ? ` ALTER PUBLICATION ${publication} SET (publish_via_partition_root = true);` : ""}`
          : `Run CREATE PUBLICATION ${publication} FOR TABLE ${sql} ${options}`,
      ],
      [
        published?.rowfilter ?? unpublished?.length,
        `The publication ${names.publication} leaves out some rows or columns of ${name}`,
        `Run ALTER PUBLICATION ${publication} DROP TABLE ${sql}; ALTER PUBLICATION ${publication} ADD TABLE ${sql};`,
      ],
    ]),
    ...(gap ? [gapOf(table, gap)] : []),
  ];
}
