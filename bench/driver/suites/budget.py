"""Each stateful operator with ten times more state than its `memory` setting.

The size of the state is taken to be the anonymous memory of a run whose budget is out of reach.
"""

from collections.abc import Iterator
from pathlib import Path

from .. import process, weir
from ..bench import Bench, Failure, Usage
from ..data import Dataset, Result, folder_with, require_result, result_in
from ..race import median_of, record
from ..report import Figure, number, time_ratio

# Most users appear once, and nothing expires before the input ends.
MANY_USERS = Dataset(users=10_000_000, key_width=24)
OUT_OF_REACH_MIB = 1 << 20
# Batches and buffers alone can take much of a smaller budget.
LEAST_BOUND_MIB = 128
JOBS = {
    "Interval join": "join",
    "Temporal join": "temporal_join",
    "Table join": "table_join",
    "Dedup": "dedup",
    "Day-long sessions": "session",
    "Users' keyed state": None,
}


def run_once(bench: Bench, job_name: str | None, mib: int, folder: Path) -> Usage:
    if job_name is None:
        return process.run([bench.program("keyed_state"), str(mib)], folder)
    job = weir.load_job(job_name, MANY_USERS)
    job["memory"] = f"{mib}MiB"
    for operator in job["op"].values():
        if "gap" in operator:
            operator["gap"] = "1d"
        if "lower" in operator:
            operator["lower"] = "-1d"
    return weir.run(bench, job, folder)


def run_within(bench: Bench, workload: str, mib: int) -> tuple[Usage, list[Result]]:
    data = MANY_USERS.scaled(bench)
    contender = "no budget" if mib == OUT_OF_REACH_MIB else "a tenth"
    results = []
    for _ in range(bench.runs):
        with folder_with(bench, data) as folder:
            record(bench, workload, contender, run_once(bench, JOBS[workload], mib, folder))
            results.append(result_in(bench, folder))
    return median_of(bench.records[workload][contender]), results


def require_all_equal(workload: str, results: list[Result]) -> None:
    if results[0].rows == 0:
        raise Failure(f"{workload} gave no rows")
    for result in results:
        require_result(workload, result, results[0])
        if result.digest != results[0].digest:
            raise Failure(f"{workload} gave different rows with the same checksum")


def measure(bench: Bench) -> Iterator[Figure]:
    for workload in JOBS:
        free, free_results = run_within(bench, workload, OUT_OF_REACH_MIB)
        budget = max(1, int(free.anonymous_mib / 10))
        bound, bound_results = run_within(bench, workload, budget)
        require_all_equal(workload, free_results + bound_results)
        name = f"{workload} with memory = {budget}MiB"
        rows = free_results[0].rows
        basis = f"{number(free.anonymous_mib)} MiB with no budget; the same {rows:,} rows"
        most = 1.1 * max(budget, LEAST_BOUND_MIB)
        yield Figure(f"{name}: anonymous memory", bound.anonymous_mib, " MiB", basis, at_most=most)
        yield time_ratio(f"{name}: time over no budget's", bound, free)
