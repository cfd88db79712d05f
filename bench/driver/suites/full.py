"""An ad network: 100,000 clicks a second and a 30-minute window, which holds 180 million of them.

Each run is of the job twice: undisturbed, and with a kill -9 once its state is full.
It needs about 25 GB of disk.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from statistics import median

from .. import weir
from ..bench import MIB, Bench, Failure, Usage
from ..data import FULL, QUERIES, STANDARD, expected, folder_with, require_result, result_in
from ..process import Process
from ..race import race, record
from ..report import Figure, number

# Shares of the input. It spans 40 minutes, so clicks start to expire after three quarters.
STATE_FULL = 0.75
STEADY_FROM = 0.85
SMALL_STATE = (0.0, 0.25)
LARGE_STATE = (0.6, 0.85)

MEMORY_MIB = 2048


@dataclass(frozen=True)
class Sample:
    seconds: float
    # The share of the input that has been read.
    progress: float
    store_bytes: int
    status: weir.Status


class FullRun:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.data = FULL.scaled(bench)
        self.wanted = expected(bench, self.data, QUERIES["join"])
        self.memory_mib = bench.scaled(MEMORY_MIB)
        self.job = weir.load_job("join", self.data) | {
            "memory": f"{self.memory_mib}MiB",
            # A smaller run needs as many checkpoints to show the same.
            "checkpoint": {"every": f"{max(10, bench.scaled(1000))}ms"},
        }
        self.monitor = weir.Monitor()

    def start(self, folder: Path) -> Process:
        return weir.start(self.bench, self.job, folder, *self.monitor.flags)

    def watch(self, process: Process, folder: Path) -> Iterator[Sample]:
        while process.outlasts(max(0.005, 0.2 * self.bench.scale)):
            if status := self.monitor.status():
                progress = status.rows_read / self.data.rows
                yield Sample(process.elapsed, progress, weir.store_bytes(folder), status)

    def watch_until(self, process: Process, folder: Path, progress: float) -> Sample:
        """The first sample past that progress, with a checkpoint completed by this process."""
        for sample in self.watch(process, folder):
            if sample.progress > progress and sample.status.checkpoints > 0:
                return sample
        process.finish()
        raise Failure(f"the job ended before it was seen past {progress:.0%} of its input")

    def memory_figure(self, name: str, usage: Usage) -> Figure:
        basis = f"memory = {self.job['memory']}"
        return Figure(name, usage.anonymous_mib, " MiB", basis, at_most=1.1 * self.memory_mib)

    def check(self, folder: Path) -> None:
        require_result("weir", result_in(self.bench, folder), self.wanted)


def samples_between(samples: list[Sample], start: float, end: float) -> list[Sample]:
    chosen = [s for s in samples if start <= s.progress <= end and s.status.checkpoints > 0]
    if len({sample.status.checkpoints for sample in chosen}) < 2:
        raise Failure(f"too few checkpoints were seen from {start:.0%} to {end:.0%} of the input")
    return chosen


def checkpoint_cost(samples: list[Sample]) -> tuple[float, float]:
    """The median checkpoint's bytes for each new row, and its seconds."""
    first, last = samples[0].status, samples[-1].status
    new_rows = (last.rows_read - first.rows_read) / (last.checkpoints - first.checkpoints)
    distinct = {sample.status.checkpoints: sample.status for sample in samples}.values()
    return (
        median(status.checkpoint_bytes for status in distinct) / max(1, new_rows),
        median(status.checkpoint_seconds for status in distinct),
    )


def store_figures(samples: list[Sample]) -> Iterator[Figure]:
    steady = samples_between(samples, 0, STEADY_FROM)[-1].store_bytes
    peak = max(sample.store_bytes for sample in samples)
    basis = f"{number(steady / MIB)} MiB at {STEADY_FROM:.0%} read, {number(peak / MIB)} at most"
    growth = 100 * (peak / steady - 1)
    yield Figure("Full: store growth under expiry", growth, "%", basis, at_most=5)

    early_bytes, early_seconds = checkpoint_cost(samples_between(samples, *SMALL_STATE))
    late_bytes, late_seconds = checkpoint_cost(samples_between(samples, *LARGE_STATE))
    name = "Full: checkpoint {}, large state over small"
    basis = f"{number(late_bytes)} B against {number(early_bytes)} B"
    yield Figure(name.format("bytes a new row"), late_bytes / early_bytes, "x", basis, at_most=1.5)
    basis = f"{number(1000 * late_seconds)} ms against {number(1000 * early_seconds)} ms"
    yield Figure(name.format("duration"), late_seconds / early_seconds, "x", basis, at_most=1.5)


def undisturbed(bench: Bench, full: FullRun) -> Iterator[Figure]:
    data = STANDARD.scaled(bench)
    contender = weir.contender(bench, weir.load_job("join", data), data, "standard join")
    [standard] = race(bench, "Full", QUERIES["join"], [contender])

    with folder_with(bench, full.data) as folder, full.start(folder) as process:
        samples = list(full.watch(process, folder))
        usage = process.finish()
        full.check(folder)
    record(bench, "Full", "undisturbed", usage)
    bench.series["full"] = samples

    rate, standard_rate = full.data.rows / usage.seconds / 1e6, data.rows / standard.seconds / 1e6
    basis = f"{number(rate)} against {number(standard_rate)} M rows/s; {number(usage.seconds)} s"
    share = rate / standard_rate
    yield Figure("Full: rate over the standard join's", share, "x", basis, at_least=0.5)
    yield full.memory_figure("Full: anonymous memory", usage)
    yield from store_figures(samples)


def killed(bench: Bench, full: FullRun) -> Iterator[Figure]:
    """Recovery lasts from the restart until the job has caught up and taken a checkpoint."""
    with folder_with(bench, full.data) as folder:
        with full.start(folder) as process:
            last_seen = full.watch_until(process, folder, STATE_FULL)
        with full.start(folder) as process:
            caught_up = full.watch_until(process, folder, last_seen.progress)
            usage = process.finish()
        full.check(folder)
    record(bench, "Full", "after kill -9", usage)

    share = 100 * caught_up.seconds / last_seen.seconds
    basis = f"{number(caught_up.seconds)} s against {number(last_seen.seconds)} s"
    yield Figure("Full: recovery time, of the state's build time", share, "%", basis, at_most=10)
    yield full.memory_figure("Full: anonymous memory after kill -9", usage)


def measure(bench: Bench) -> Iterator[Figure]:
    full = FullRun(bench)
    runs = [[*undisturbed(bench, full), *killed(bench, full)] for _ in range(bench.runs)]
    for alike in zip(*runs):
        yield sorted(alike, key=attrgetter("value"))[len(alike) // 2]
