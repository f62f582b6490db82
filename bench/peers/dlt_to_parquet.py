"""Usage: dlt_to_parquet.py URL TABLE BACKEND [iceberg]. Writes lake/raw/TABLE in the working folder."""

import sys
from pathlib import Path

import dlt
from dlt.sources.sql_database import sql_table

url, table, backend, *rest = sys.argv[1:]

rows = sql_table(
    credentials=url.replace("postgres://", "postgresql+psycopg2://").replace(
        "mysql://", "mysql+pymysql://"
    ),
    table=table,
    backend=backend,
    backend_kwargs={"conn": url} if backend == "connectorx" else {"tz": "UTC"},
    chunk_size=100_000,
    reflection_level="full_with_precision",
)
pipeline = dlt.pipeline(
    pipeline_name="bench",
    pipelines_dir="pipelines",
    destination=dlt.destinations.filesystem(Path("lake").resolve().as_uri()),
    dataset_name="raw",
)
pipeline.run(
    rows,
    loader_file_format="parquet",
    table_format=rest[0] if rest else None,
    write_disposition="replace",
)
