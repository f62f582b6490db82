"""Usage: dlt_to_database.py URL TABLE BACKEND SINK FOLDER CURSOR. Loads raw.TABLE.

SINK is a PostgreSQL URL or a DuckDB file, and FOLDER keeps dlt's state. With an empty CURSOR the
table is replaced, and otherwise merged.
"""

import sys
from pathlib import Path

import dlt
from dlt.sources.sql_database import sql_table

url, table, backend, sink, folder, cursor = sys.argv[1:]

rows = sql_table(
    credentials=url.replace("postgres://", "postgresql+psycopg2://"),
    table=table,
    backend=backend,
    backend_kwargs={"conn": url} if backend == "connectorx" else {"tz": "UTC"},
    chunk_size=100_000,
    reflection_level="full_with_precision",
    incremental=dlt.sources.incremental(cursor) if cursor else None,
)
if sink.startswith("postgres://"):
    # dlt insists on a password, which this server does not ask for.
    credentials = sink.replace("postgres://postgres@", "postgresql://postgres:unused@")
    destination, file_format = dlt.destinations.postgres(credentials), "csv"
else:
    destination, file_format = dlt.destinations.duckdb(sink), "parquet"

pipeline = dlt.pipeline(
    pipeline_name="bench",
    pipelines_dir=str(Path(folder, "pipelines")),
    destination=destination,
    dataset_name="raw",
)
pipeline.run(rows, loader_file_format=file_format, write_disposition="merge" if cursor else "replace")
