"""Prints sqlglot's [source, target] pairs for each case in a file, as one JSON list.

sqlglot's lineage takes only queries, so each write is first put as a query and its target columns.
"""

import json
import logging
import sys

import sqlglot
from sqlglot import exp
from sqlglot.lineage import lineage

logging.disable(logging.WARNING)


def name_of(table):
    return ".".join(part.name for part in table.parts)


def with_ctes(statement, query):
    for cte in statement.ctes if isinstance(statement, (exp.Insert, exp.Create)) else []:
        query = query.with_(cte.args["alias"], cte.this)
    return query


def selecting(assignments, statement, sources, joins=()):
    query = exp.select(*(exp.alias_(value, column.name) for column, value in assignments))
    query = query.from_(sources[0].copy())
    for join in [*(exp.Join(this=source) for source in sources[1:]), *joins]:
        query.append("joins", join.copy())
    query.set("with_", statement.args.get("with_"))
    return query


def pairs_in(assignments):
    return [(each.left, each.right) for each in assignments if isinstance(each, exp.EQ)]


def writes_of(statement):
    """Each is a table, a query, and the table's columns if they are listed."""
    target = statement.this
    if isinstance(statement, exp.Merge):
        for when in statement.find_all(exp.When):
            then = when.args["then"]
            if isinstance(then, exp.Update):
                assignments = pairs_in(then.expressions)
            elif isinstance(then, exp.Insert) and isinstance(then.this, exp.Tuple):
                assignments = list(zip(then.this.expressions, then.expression.expressions))
            else:
                continue
            yield target, selecting(assignments, statement, [statement.args["using"], target]), []
    elif isinstance(statement, exp.Update):
        clause = statement.args.get("from_")
        first = clause.this.copy() if clause else target
        joins = first.args.pop("joins", None) or []
        tables = [first, *(join.this for join in joins)]
        target = next((each for each in tables if each.alias == target.name), target)
        yield target, selecting(pairs_in(statement.expressions), statement, [first], joins), []
    elif isinstance(statement.expression, exp.Query):
        listed = target.expressions if isinstance(target, exp.Schema) else []
        query = with_ctes(statement, statement.expression.unnest())
        yield target.find(exp.Table), query, [column.name for column in listed]


def pairs_of(table, query, listed, dialect):
    query = query.copy()
    first = query
    while not isinstance(first, exp.Select):
        first = first.this
    for output, name in zip(first.selects, listed):
        if not output.is_star:
            output.replace(exp.alias_(output.unalias().copy(), name))
    # With no schema, it matches more cases if it leaves references to aliases alone.
    roots = lineage(None, query, schema={}, dialect=dialect, expand_alias_refs=False)
    for column, root in roots.items():
        for node in root.walk():
            if not node.downstream and isinstance(node.source, exp.Table):
                source = "*" if column == "*" else exp.to_column(node.name).name
                yield [f"{name_of(node.source)}.{source}", f"{name_of(table)}.{column}"]


def answer(case):
    dialect = None if case["dialect"] == "ansi" else case["dialect"]
    try:
        return [
            pair
            for tree in sqlglot.parse(case["sql"], dialect=dialect)
            if tree
            for statement in tree.find_all(exp.Insert, exp.Create, exp.Update, exp.Merge)
            if not statement.find_ancestor(exp.Merge)
            for write in writes_of(statement)
            for pair in pairs_of(*write, dialect)
        ]
    except sqlglot.errors.SqlglotError:
        return []


with open(sys.argv[1], encoding="utf-8") as cases:
    print(json.dumps([answer(json.loads(line)) for line in cases if line.strip()]))
