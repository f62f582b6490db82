"""Runs the code of each JSON line on stdin, and answers with a line on descriptor 3."""

import json
import os
import sys
import traceback

# Kept from child processes, which would hold it open after this one has gone.
os.set_inheritable(3, False)
replies = os.fdopen(3, "w")
kept = {}


def spell(value):
    return value.hex() if isinstance(value, (bytes, bytearray)) else str(value)


for line in sys.stdin:
    request = json.loads(line)
    scope = {"args": request.get("args"), "kept": kept}
    try:
        exec(compile(request["code"], "<test>", "exec"), scope)
        reply = json.dumps({"result": scope.get("result")}, default=spell, allow_nan=False)
    except Exception:
        reply = json.dumps({"traceback": traceback.format_exc()})
    # Connections that the code left open close with its variables.
    scope.clear()
    print(reply, file=replies, flush=True)
