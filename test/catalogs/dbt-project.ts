import { dirname, join } from "node:path";
import { capture } from "../../scripts/lib/commands.mjs";
import { dbtPython } from "../../scripts/lib/peers.mjs";

/** A dbt project in `dbt/`, over `raw.orders` of `warehouse.duckdb`. JSON is YAML too. */
export const DBT_FILES = {
  "dbt/dbt_project.yml": {
    name: "mart",
    profile: "mart",
    flags: { send_anonymous_usage_stats: false },
  },
  "dbt/profiles.yml": {
    mart: {
      target: "dev",
      outputs: {
        dev: {
          type: "duckdb",
          path: "../warehouse.duckdb",
          config_options: { autoinstall_known_extensions: false },
        },
      },
    },
  },
  "dbt/seeds/statuses.csv": "status,label\npaid,Paid\nnew,New\n",
  "dbt/models/cleaned.sql": `{{ config(materialized='ephemeral') }}
    select id, lower(buyer) as buyer, amount, status from {{ source('shop', 'orders') }}`,
  "dbt/models/sales.sql": `-- The orders, with their labels.
    select * exclude (status) from {{ ref('cleaned') }} join {{ ref('statuses') }} using (status)`,
  "dbt/models/revenue.sql": `{{ config(materialized='table') }}
    select label, sum(amount) as total from {{ ref('sales') }} group by 1`,
  "dbt/snapshots/history.sql": `{% snapshot history %}
    {{ config(unique_key='id', strategy='check', check_cols='all') }}
    select id, status from {{ source('shop', 'orders') }}
    {% endsnapshot %}`,
  "dbt/models/schema.yml": {
    version: 2,
    groups: [{ name: "finance", owner: { name: "Finance" } }],
    sources: [
      {
        name: "shop",
        schema: "raw",
        tables: [{ name: "orders", columns: [{ name: "buyer", config: { tags: ["pii"] } }] }],
      },
    ],
    models: [
      { name: "sales", config: { meta: { owner: "sales-team" } } },
      {
        name: "revenue",
        description: "Revenue by status",
        config: { group: "finance" },
        columns: [{ name: "total", description: "Before tax" }],
      },
    ],
    exposures: [
      {
        name: "board",
        type: "dashboard",
        owner: { email: "cfo@example.com" },
        depends_on: ["ref('revenue')"],
      },
      { name: "audit", type: "analysis", owner: { name: "Audit" }, depends_on: ["ref('history')"] },
    ],
  },
};

export async function dbt(project, ...args) {
  const python = await dbtPython();
  return capture(join(dirname(python), "dbt"), [...args, "--profiles-dir", "."], {
    cwd: project.path("dbt"),
    env: {
      PATH: process.env.PATH,
      HOME: project.root,
      DO_NOT_TRACK: "1",
      DBT_SEND_ANONYMOUS_USAGE_STATS: "false",
      AWS_EC2_METADATA_DISABLED: "true",
    },
  });
}
