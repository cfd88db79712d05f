"""What many instances cost. A machine with few cores hides that from the clock, so it is counted."""

from collections.abc import Iterator

from .. import process
from ..bench import ROOT, Bench, Command
from ..data import QUERIES, STANDARD, expected, folder_with, require_result, result_in
from ..report import Figure

PARALLELISM = 16


def measure(bench: Bench) -> Iterator[Figure]:
    data = STANDARD.scaled(bench)
    for job, rows in (("join", data.rows), ("window", data.clicks), ("session", data.clicks)):
        with folder_with(bench, data) as folder:
            (folder / "job.toml").write_text((ROOT / f"bench/jobs/{job}.toml").read_text())
            counted: Command = ["env", f"LD_PRELOAD={bench.library('count_waits')}"]
            run: Command = [bench.program("weir"), "run", "job.toml", "--parallelism", str(PARALLELISM)]
            process.run([*counted, *run], folder)
            require_result("weir", result_in(bench, folder), expected(bench, data, QUERIES[job]))
            counts = (folder / "counts").read_text()
        for line in counts.splitlines():
            what, count = line.rsplit(" ", 1)
            name = f"The {job} job at parallelism {PARALLELISM}: {what}"
            yield Figure(name, 1000 * int(count) / rows, " for 1,000 rows", f"{int(count):,} in all")
