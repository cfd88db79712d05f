"""The full-scale join on a machine whose page cache cannot hold its state.

Another process takes all of the free memory but 5 GiB, which needs a machine without swap. The job
is stopped after a minute, so its result is not checked.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from ..bench import MIB, Bench, Failure
from ..data import folder_with
from ..process import Process
from ..report import Figure, number
from .full import FullRun, Sample

LEFT_MIB = 5 * 1024
SECONDS = 60
LAST_SECONDS = 15

# It volunteers for the out-of-memory killer, and says that it is ready by making a file.
BALLAST = """
import pathlib, signal, sys
pathlib.Path("/proc/self/oom_score_adj").write_text("1000")
held = b"x" * int(sys.argv[1])
pathlib.Path("ready").touch()
signal.pause()
"""


def mib_of(field: str) -> int:
    found = re.search(rf"{field}:\s*(\d+)", Path("/proc/meminfo").read_text())
    return int(found[1]) // 1024 if found else 0


def rate(name: str, first: Sample, last: Sample, at_least: float | None = None) -> Figure:
    rows = last.status.rows_read - first.status.rows_read
    basis = f"{number(last.store_bytes / MIB)} MiB in the store"
    millions = rows / (last.seconds - first.seconds) / 1e6
    return Figure(name, millions, " M rows/s", basis, at_least=at_least)


def measure(bench: Bench) -> Iterator[Figure]:
    if bench.scale != 1 or mib_of("SwapTotal") > 0:
        raise Failure("this suite needs full scale, and a machine without swap")
    full = FullRun(bench)
    samples = []
    with folder_with(bench, full.data) as folder:
        taken = max(0, mib_of("MemAvailable") - LEFT_MIB) * MIB
        with Process([sys.executable, "-c", BALLAST, str(taken)], folder) as ballast:
            while not (folder / "ready").exists():
                if not ballast.outlasts(0.1):
                    raise Failure("the memory could not be taken")
            with full.start(folder) as process:
                for sample in full.watch(process, folder):
                    samples.append(sample)
                    if sample.seconds > SECONDS:
                        break
                cache_mib = mib_of("Cached")

    fitting = [sample for sample in samples if sample.store_bytes < cache_mib * MIB]
    last = [sample for sample in samples if sample.seconds > samples[-1].seconds - LAST_SECONDS]
    yield rate(f"State within {cache_mib:,} MiB of page cache", fitting[0], fitting[-1])
    yield rate("State beyond the page cache", last[0], last[-1], at_least=1)
