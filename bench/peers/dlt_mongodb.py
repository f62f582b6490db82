"""Usage: dlt_mongodb.py URL COLLECTION DRIVER. Loads it into out.duckdb in the working folder.

dlt's own MongoDB source is not in its package, so this reads with the same two drivers.
It converts only the two fields that dlt cannot take as they come.
"""

import sys
from itertools import islice

import dlt
from pymongo import MongoClient

url, name, driver = sys.argv[1:]
collection = MongoClient(url, tz_aware=True).get_default_database()[name]
PAGE = 10_000
AS_TEXT = ("_id", "total")


def with_pymongo():
    cursor = collection.find(batch_size=PAGE)
    while page := list(islice(cursor, PAGE)):
        for document in page:
            document["_id"] = str(document["_id"])
            document["total"] = document["total"].to_decimal()
        yield page


def with_pymongoarrow():
    import pyarrow
    from pymongoarrow.context import PyMongoArrowContext

    for batch in collection.find_raw_batches(batch_size=10 * PAGE):
        context = PyMongoArrowContext(None, codec_options=collection.codec_options)
        context.process_bson_stream(batch)
        table = context.finish()
        for field in AS_TEXT:
            texts = pyarrow.array(map(str, table[field].to_pylist()), pyarrow.string())
            table = table.set_column(table.column_names.index(field), field, texts)
        yield table


pages = {"pymongo": with_pymongo, "pymongoarrow": with_pymongoarrow}[driver]
pipeline = dlt.pipeline(
    pipeline_name="bench",
    pipelines_dir="pipelines",
    destination=dlt.destinations.duckdb("out.duckdb"),
    dataset_name="raw",
)
resource = dlt.resource(pages, name=name, max_table_nesting=0, write_disposition="replace")
pipeline.run(resource, loader_file_format="parquet")
