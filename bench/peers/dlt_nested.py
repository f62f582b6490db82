"""Usage: dlt_nested.py FILE. Loads JSON Lines into out.duckdb in the working folder."""

import sys

import dlt
from dlt.common import json


def pages():
    with open(sys.argv[1], "rb") as lines:
        while page := lines.readlines(2**20):
            yield [json.loadb(line) for line in page]


pipeline = dlt.pipeline(
    pipeline_name="bench",
    pipelines_dir="pipelines",
    destination=dlt.destinations.duckdb("out.duckdb"),
    dataset_name="raw",
)
pipeline.run(pages(), table_name="orders", loader_file_format="parquet", write_disposition="replace")
