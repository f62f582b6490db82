"""Usage: orders.py FILE, or orders.py DATABASE ID PARENT_ID. Prints sums that tie children to orders."""

import json
import sys

import duckdb

if len(sys.argv) == 2:
    sums = [0] * 5
    for order in map(json.loads, open(sys.argv[1])):
        weight = order["id"] + 1
        sums[0] += 1
        sums[1] += weight * round(order["total"] * 100)
        sums[2] += weight * len(order["tags"])
        sums[3] += weight * sum(item["qty"] for item in order["items"])
        sums[4] += weight * sum(i["qty"] * d["pct"] for i in order["items"] for d in i["discounts"])
else:
    path, own, parent = sys.argv[1:]
    items = f"raw.orders o join raw.orders__items i on i.{parent} = o.{own}"
    database = duckdb.connect(path, read_only=True, config={"autoinstall_known_extensions": False})
    # dlt takes a column's type from its first value, and puts the others in a second column.
    totals = [name for name in database.sql("from raw.orders").columns if name.startswith("total")]
    queries = [
        "select count(*) from raw.orders",
        f"select sum((id + 1) * round(coalesce({', '.join(totals)}) * 100)::bigint) from raw.orders",
        f"select sum(id + 1) from raw.orders o join raw.orders__tags t on t.{parent} = o.{own}",
        f"select sum((id + 1) * qty) from {items}",
        f"select sum((id + 1) * qty * pct) from {items} join raw.orders__items__discounts d on d.{parent} = i.{own}",
    ]
    sums = [database.sql(query).fetchone()[0] for query in queries]
print(*sums)
