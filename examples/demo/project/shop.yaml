# A pipeline of two tables. Relative paths start at this file's folder.
name: shop
owner: data-platform

defaults:
  source:
    type: file
  sink:
    connection: warehouse # from rowprint.yaml

tables:
  # Replaced whole by every run.
  - source:
      path: data/customers.jsonl
    sink:
      table: customers

  # Each file is read once. A record replaces the row that has its order_id.
  - source:
      path: data/orders/*.csv
    sink:
      table: orders
      strategy:
        mode: incremental_merge
        unique_key: order_id
      options:
        lineage:
          # Adds __rowprint__meta: the file and line of each row.
          features: { diagnostics: true }
