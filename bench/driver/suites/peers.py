"""The three standard jobs, beside Flink and the bare loop."""

from collections.abc import Iterator
from pathlib import Path

from .. import flink, process, weir
from ..bench import Bench, Usage
from ..data import QUERIES, STANDARD
from ..race import Contender, race
from ..report import Figure, number, speedup, time_ratio


def own_figures(workload: str, rows: int, ours: Usage, most_mib: float | None) -> Iterator[Figure]:
    basis = f"{rows:,} rows in {number(ours.seconds)} s, using {number(ours.cpu_seconds)} s of CPU"
    yield Figure(f"{workload}: rate", rows / ours.seconds / 1e6, " M rows/s", basis)
    yield Figure(f"{workload}: anonymous memory", ours.anonymous_mib, " MiB", at_most=most_mib)


def join(bench: Bench) -> Iterator[Figure]:
    data = STANDARD.scaled(bench)

    def run_bare_loop(folder: Path) -> Usage:
        (folder / "out").mkdir()
        return process.run([bench.program("bare_loop"), ".", "out/part-0.csv"], folder)

    contenders = [
        weir.contender(bench, weir.load_job("join", data), data),
        weir.sql_contender(bench, "join", data),
        Contender("bare loop", data, run_bare_loop, writes_header=False),
        *flink.contenders(bench, "join-manual", data),
    ]
    ours, in_sql, bare_loop, *flinks = race(bench, "Join", QUERIES["join"], contenders)
    yield from own_figures("Join", data.rows, ours, most_mib=512)
    yield time_ratio("Join in SQL: time over the job file's", in_sql, ours, at_most=1)
    yield time_ratio("Join: time over the bare loop's", ours, bare_loop, at_most=1)
    for theirs in flinks:
        yield speedup("Join: faster than Flink join-manual", ours, theirs, at_least=20)


def aggregation(bench: Bench, workload: str, job: str, goal: float) -> Iterator[Figure]:
    data = STANDARD.scaled(bench)
    contenders = [
        weir.contender(bench, weir.load_job(job, data), data),
        weir.sql_contender(bench, job, data),
        *flink.contenders(bench, job, data),
    ]
    ours, in_sql, *flinks = race(bench, workload, QUERIES[job], contenders)
    yield from own_figures(workload, data.clicks, ours, most_mib=None)
    yield time_ratio(f"{workload} in SQL: time over the job file's", in_sql, ours, at_most=1)
    for theirs in flinks:
        yield speedup(f"{workload}: faster than Flink", ours, theirs, at_least=goal)


def window(bench: Bench) -> Iterator[Figure]:
    return aggregation(bench, "Sliding window", "window", goal=20)


def session(bench: Bench) -> Iterator[Figure]:
    return aggregation(bench, "Sessions", "session", goal=35)
