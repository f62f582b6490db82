"""Usage: checksum.py TYPES_JSON [FOLDER | DATABASE TABLE].

Describes the Parquet under FOLDER, a table of a DuckDB file, or CSV on stdin.
TYPES_JSON maps each column to the type in which it is compared. The first column is the key.
"""

import glob
import json
import sys

import duckdb
import pyarrow.dataset

types = json.loads(sys.argv[1])
key = next(iter(types))
db = duckdb.connect(config={"autoinstall_known_extensions": False})
db.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")

if len(sys.argv) > 3:
    path = sys.argv[2].replace("'", "''")
    db.execute(f"attach '{path}' as loaded (read_only)")
    table = db.sql(f"from loaded.{sys.argv[3]}")
elif len(sys.argv) > 2:
    files = glob.glob(f"{glob.escape(sys.argv[2])}/**/*.parquet", recursive=True)
    if not files:
        sys.exit(f"No Parquet files under {sys.argv[2]}")
    table = db.from_arrow(pyarrow.dataset.dataset(files))
else:
    table = db.sql(f"from read_csv('/dev/stdin', auto_detect=false, header=false, columns={types})")
stored_types = dict(zip(table.columns, map(str, table.types)))


def comparable(name):
    is_binary_uuid = types[name] == "uuid" and stored_types[name] == "BLOB"
    value = f'hex("{name}")' if is_binary_uuid else f'"{name}"'
    return f"try_cast({value} as {types[name]})"


# Hashed with the key, so that a value in the wrong row changes the sum.
sums = [
    f"'{name}': sum(hash({comparable(key)}, {comparable(name)}))::text"
    for name in types
    if name in stored_types
]
counts = [f"'{name}': count(\"{name}\")" for name in stored_types]
summary = table.aggregate(f"count(*), {{{', '.join(sums)}}}, {{{', '.join(counts)}}}").fetchone()
print(json.dumps(dict(zip(["rows", "checksums", "filled"], summary))))
