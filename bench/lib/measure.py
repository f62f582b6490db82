"""Usage: measure.py COMMAND [ARG...]. Prints the command's stdout and its cost, as JSON."""

import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

SAMPLE_SECONDS = 0.1
MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024


def tree_resident_bytes(pid):
    process = Path(f"/proc/{pid}")
    try:
        pages = int((process / "statm").read_text().split()[1])
        children = " ".join(path.read_text() for path in process.glob("task/*/children"))
    except OSError:  # It has just ended, or this is not Linux.
        return 0
    return pages * os.sysconf("SC_PAGE_SIZE") + sum(map(tree_resident_bytes, children.split()))


def sample_memory(pid, samples):
    while True:
        time.sleep(SAMPLE_SECONDS)
        samples.append(tree_resident_bytes(pid))


samples = []
started = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
threading.Thread(target=sample_memory, args=(child.pid, samples), daemon=True).start()
stdout = child.stdout.read()
_, status, usage = os.wait4(child.pid, 0)
seconds = time.perf_counter() - started

if status != 0:
    sys.exit(f"{stdout}Exit code {os.waitstatus_to_exitcode(status)}")
cost = {
    "seconds": seconds,
    "cpuSeconds": usage.ru_utime + usage.ru_stime,
    # The kernel's peak is exact but covers one process; samples add up a tool's helpers.
    "peakBytes": max([usage.ru_maxrss * MAXRSS_UNIT, *samples]),
}
print(json.dumps({**cost, "stdout": stdout}))
