"""What weir costs when there is next to nothing to do."""

from collections.abc import Iterator
from statistics import median

from .. import flink, weir
from ..bench import Bench, Failure
from ..data import QUERIES, Dataset, expected, folder_with, require_result, result_in
from ..race import race
from ..report import Figure, number, speedup

HUNDRED_ROWS = Dataset(clicks=90, conversions=10, rate=1, users=10)
WARM_UP_SECONDS = 2


def idle_share(bench: Bench, seconds: int) -> float:
    job = weir.load_job("join", HUNDRED_ROWS)
    for source in job["source"].values():
        source["follow"] = True
    with folder_with(bench, HUNDRED_ROWS) as folder, weir.start(bench, job, folder) as process:
        process.outlasts(WARM_UP_SECONDS)
        before = process.cpu_seconds()
        if not process.outlasts(seconds):
            process.finish()
            raise Failure("a job that follows its files ended by itself")
        used = process.cpu_seconds() - before
        process.stop()
        wanted = expected(bench, HUNDRED_ROWS, QUERIES["join"])
        require_result("weir", result_in(bench, folder), wanted)
    return used / seconds


def idle(bench: Bench) -> Iterator[Figure]:
    seconds = bench.scaled(10)
    share = median(idle_share(bench, seconds) for _ in range(bench.runs))
    basis = f"following two silent files for {seconds} s"
    yield Figure("Idle job: share of a core", 100 * share, "%", basis, at_most=1)


def small_job(bench: Bench) -> Iterator[Figure]:
    contenders = [
        weir.contender(bench, weir.load_job("join", HUNDRED_ROWS), HUNDRED_ROWS),
        *flink.contenders(bench, "join-manual", HUNDRED_ROWS),
    ]
    ours, *flinks = race(bench, "100-row join", QUERIES["join"], contenders)
    basis = f"{number(1000 * ours.cpu_seconds)} ms of CPU"
    yield Figure("100-row join: time", 1000 * ours.seconds, " ms", basis, at_most=40)
    for theirs in flinks:
        yield speedup("100-row join: faster than Flink", ours, theirs, at_least=100)
