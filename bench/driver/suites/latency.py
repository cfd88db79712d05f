"""The time from an event's place in a schedule to its result, at 100,000 events a second.

Event n is due at n * 10 microseconds. Nine in ten are clicks, each by a new user; the tenth is a
conversion by the user of five events before. An inner join over one second gives each conversion
one result. Measuring from the schedule, not from the sending, makes a stall count against every
event that it holds up.

Both programs take `result|committed EVENTS OUT_FILE`, and write each result's nanoseconds on a
line, in the order of the schedule. `result` has a checkpoint every second and stops the clock when
the join emits; `committed` has one every 10 ms and stops it when the checkpoint is durable.

weir also takes `view`. Each event then replaces one of a table's 10,000 rows, and an aggregate
keeps the latest change of each of 1,000 groups. Every tenth event is timed until `on_result` is
given a row that includes it, with a checkpoint every second.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

from .. import flink, process
from ..bench import Bench, Failure, say, scratch_folder
from ..report import Figure

EVENTS_A_RESULT = 10
# 30 seconds, of which the first half is for warming up, above all Java's compiler.
RESULTS = 300_000
PERCENTILES = (50, 99, 99.9)
GOALS_MS: dict[tuple[str, float], float] = {("result", 99): 2, ("committed", 50): 20, ("view", 99): 2}
FLINK_BUFFER_TIMEOUTS_MS = (0, 1, 5)

Program = Callable[[list[str], Path], object]
Percentiles = dict[float, float]


def percentiles_of(bench: Bench, name: str, mode: str, program: Program) -> Percentiles:
    results = bench.scaled(RESULTS)
    runs = []
    for _ in range(bench.runs):
        with scratch_folder() as folder:
            program([mode, str(results * EVENTS_A_RESULT), str(folder / "latencies")], folder)
            nanoseconds = [int(line) for line in (folder / "latencies").read_text().split()]
        if len(nanoseconds) != results:
            raise Failure(f"{name} gave {len(nanoseconds):,} results, not {results:,}")
        warm = sorted(nanoseconds[results // 2 :])
        runs.append({p: warm[int(len(warm) * p / 100)] / 1e6 for p in PERCENTILES})
        say(f"{mode}, {name}: " + ", ".join(f"p{p} {ms:.2f} ms" for p, ms in runs[-1].items()))
    bench.series[f"latency to {mode}, {name}"] = runs
    return {p: median(run[p] for run in runs) for p in PERCENTILES}


def run_weir(bench: Bench, arguments: list[str], folder: Path) -> None:
    process.run([bench.program("latency"), *arguments], folder)


def run_flink(peer: flink.Flink, timeout_ms: int, arguments: list[str], folder: Path) -> None:
    options = [
        f"execution.buffer-timeout.interval={timeout_ms}ms",
        f"execution.checkpointing.interval={'10ms' if arguments[0] == 'committed' else '1s'}",
    ]
    peer.run("FlinkLatency", arguments + options, folder)


def flink_figures(bench: Bench, peer: flink.Flink, mode: str) -> Iterator[Figure]:
    """Flink is shown at its best buffer timeout for each percentile."""
    tried = {
        ms: percentiles_of(bench, f"Flink at {ms} ms", mode, partial(run_flink, peer, ms))
        for ms in FLINK_BUFFER_TIMEOUTS_MS
    }
    for p in PERCENTILES:
        best, ms = min((percentiles[p], ms) for ms, percentiles in tried.items())
        yield Figure(f"Latency ({mode}), p{p}: Flink", best, " ms", f"buffer timeout {ms} ms")


def measure(bench: Bench) -> Iterator[Figure]:
    for mode in ("result", "committed", "view"):
        for p, ms in percentiles_of(bench, "weir", mode, partial(run_weir, bench)).items():
            yield Figure(f"Latency ({mode}), p{p}", ms, " ms", at_most=GOALS_MS.get((mode, p)))
        if mode != "view" and (peer := flink.available(bench)):
            yield from flink_figures(bench, peer, mode)
