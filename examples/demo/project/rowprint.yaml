# What this project's pipelines share.
connections:
  warehouse:
    type: duckdb
    path: warehouse.duckdb
