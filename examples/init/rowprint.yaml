# Marks the project's root, and holds what its pipelines share.
# Keep passwords in the environment or in a .env file here, and refer to them as ${NAME}.
connections:
  warehouse:
    type: duckdb
    path: warehouse.duckdb

  # lake:
  #   type: parquet
  #   path: lake

  # shop:
  #   type: postgres
  #   url: ${SHOP_URL}

# Lineage events are always kept in .rowprint/. To send them to a backend such as Marquez:
# openlineage:
#   url: http://localhost:5000
