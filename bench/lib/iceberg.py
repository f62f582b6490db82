"""Usage: iceberg.py TABLE_FOLDER OUT_FOLDER. Writes what PyIceberg reads of the table as Parquet."""

import sys
from pathlib import Path

import pyarrow.parquet
from pyiceberg.table import StaticTable

table, out = map(Path, sys.argv[1:])
latest = max(table.glob("metadata/*.metadata.json"))
out.mkdir()
rows = StaticTable.from_metadata(str(latest)).scan().to_arrow()
pyarrow.parquet.write_table(rows, out / "rows.parquet", compression="none")
