# One pipeline. Test it with `rowprint check pipeline.yaml`, and load with `rowprint run`.
name: products

source:
  type: file
  # CSV, TSV, JSON, JSON Lines or Parquet, gzipped or not. A glob works too: data/*.csv
  path: data/products.csv

# Or a PostgreSQL table, of which each run reads only the rows that changed:
# source:
#   connection: shop # from rowprint.yaml
#   table: public.products
#   options:
#     incremental_column: updated_at

sink:
  connection: warehouse # from rowprint.yaml
  table: products
  strategy:
    # full_refresh replaces the table, incremental_append adds new rows,
    # and incremental_merge updates rows by their key.
    mode: incremental_merge
    unique_key: sku
  options:
    lineage:
      # Which __rowprint__ columns each row gets: off, minimal, standard or debug.
      preset: standard
