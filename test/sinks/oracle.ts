// What each strategy should leave in a table, worked out on plain arrays.
// A step has the source's rows, and the changes that led to them.

const isSame = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const puts = ({ changes }) => changes.flatMap(({ row }) => row ?? []);
const live = (rows) => rows.map((row) => ({ row, isLive: true }));

function put(table, row) {
  return [...table.filter((each) => each.row.id !== row.id), { row, isLive: true }];
}

function remove(table, isGone, policy) {
  if (policy === "ignore") return table;
  if (policy === "hard") return table.filter(({ row }) => !isGone(row));
  return table.map((each) => (isGone(each.row) ? { ...each, isLive: false } : each));
}

function putVersion(table, row) {
  if (table.some((each) => each.isLive && isSame(each.row, row))) return table;
  return [...remove(table, ({ id }) => id === row.id, "soft"), { row, isLive: true }];
}

const ofSnapshot = (write, policy) => (table, step) =>
  remove(
    step.rows.reduce(write, table),
    ({ id }) => !step.rows.some((row) => row.id === id),
    policy,
  );

const ofLog = (write, policy) => (table, step) =>
  step.changes.reduce((rows, { row, goneId, truncates }) => {
    const rest = remove(rows, ({ id }) => truncates || id === goneId, policy);
    return row ? write(rest, row) : rest;
  }, table);

const mergePuts = (table, step) => puts(step).reduce(put, table);
const keyed = (mode, rest = {}) => ({ mode, unique_key: "id", ...rest });
const chunk = { column: "id", from: 0, to: 12, step: 6 };

export const CASES = [
  { name: "full_refresh", feed: "snapshot", strategy: {}, next: (_, { rows }) => live(rows) },
  {
    name: "incremental_append",
    feed: "puts",
    strategy: { mode: "incremental_append" },
    next: (table, step) => [...table, ...live(puts(step))],
  },
  {
    name: "incremental_merge",
    feed: "puts",
    strategy: keyed("incremental_merge"),
    next: mergePuts,
  },
  {
    name: "backfill",
    feed: "snapshot",
    strategy: keyed("backfill", { backfill: { chunk } }),
    next: (table, { rows }) => rows.reduce(put, table),
  },
  {
    name: "snapshot_diff with no key",
    feed: "snapshot",
    strategy: { mode: "snapshot_diff" },
    next: (_, { rows }) => live(rows),
  },
  ...["hard", "soft"].flatMap((policy) => [
    {
      name: `snapshot_diff, ${policy}`,
      feed: "snapshot",
      strategy: keyed("snapshot_diff", { delete_policy: policy }),
      next: ofSnapshot(put, policy),
    },
    {
      name: `cdc_apply, ${policy}`,
      feed: "log",
      strategy: keyed("cdc_apply", { delete_policy: policy }),
      next: ofLog(put, policy),
    },
  ]),
  { name: "scd2", feed: "snapshot", strategy: keyed("scd2"), next: ofSnapshot(putVersion, "soft") },
  { name: "scd2 of a log", feed: "log", strategy: keyed("scd2"), next: ofLog(putVersion, "soft") },
];
