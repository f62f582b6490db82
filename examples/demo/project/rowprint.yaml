# What this project's pipelines share.
connections:
  warehouse:
    type: duckdb
    path: warehouse.duckdb

# What reads the warehouse, so that `rowprint impact` can name it.
consumers:
  - name: Weekly revenue
    type: report
    owner: finance
    reads: revenue_by_city

glossary:
  Order value:
    columns: orders.total
  Revenue:
    description: The value of all orders that were not refunded
