"""Clocks, memory and Markdown, for the speed benchmarks. Peak memory is read from Linux's /proc."""

import ctypes
import re
import subprocess
import sys
import time
from pathlib import Path

# A child inherits its parent's peak, so commands are started by a process that is still small.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def best_seconds(work, *arguments, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


def _megabytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure(work, *arguments, repeats=1):
    """Seconds, and the megabytes that the call adds at its peak."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = _megabytes("VmRSS")
    return best_seconds(work, *arguments, repeats=repeats), _megabytes("VmHWM") - before


def measure_process(*command):
    """Seconds, and the peak megabytes of the largest process."""
    output = subprocess.check_output([sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)])
    return tuple(map(float, output.split()))


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def heading(*cells):
    print("\n| " + " | ".join(cells) + " |\n" + "|---" * len(cells) + "|")


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)
