"""Nexmark in SQL: weir streams it, DuckDB answers it as one batch, and Flink SQL discards its rows."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

from .. import dialects, flink, process, weir
from ..bench import CACHE, Bench, Command, Failure, Usage, installed, output_of, say, scratch_folder
from ..race import median_of, record
from ..report import Figure, number

EVENTS = 5_000_000


def dataset(bench: Bench) -> Path:
    events = bench.scaled(EVENTS)
    folder = CACHE / f"nexmark-{events}"
    if not folder.exists():
        generate = bench.program("nexmark_events")
        say(f"generating {events:,} events in {folder}")
        with scratch_folder() as scratch:
            output_of([generate, scratch / "new", str(events)])
            os.sync()
            (scratch / "new").rename(folder)
    return folder


def duckdb(data: Path, statements: str) -> Command:
    program = installed("duckdb", "duckdb-cli", "bin/duckdb")
    return [program, "-bail", "-csv", "-noheader", "-c", dialects.duckdb_tables(data) + statements]


def require_same_rows(query: str, data: Path, out: Path) -> None:
    """The net effect of the parts in `out` must be DuckDB's answer."""
    with next(out.glob("part-*")).open() as first:
        is_changelog = first.readline().startswith("_op,")
    cells = "* EXCLUDE (_op), if(_op = '-', 1, -1)" if is_changelog else "*, -1"
    compare = f"""
        CREATE TABLE rows AS SELECT *, 1 AS weight FROM ({dialects.for_duckdb(query)});
        INSERT INTO rows BY NAME SELECT {cells} AS weight
          FROM read_csv('{out}/part-*', header = true, all_varchar = true);
        SELECT count(*) FROM (SELECT * EXCLUDE (weight), sum(weight) AS net FROM rows GROUP BY ALL)
         WHERE net <> 0"""
    if wrong := int(output_of(duckdb(data, compare))):
        raise Failure(f"{query}: {wrong:,} rows differ from DuckDB's")


def run_weir(bench: Bench, query: str, data: Path, check: bool) -> Usage:
    with scratch_folder() as folder:
        for table in dialects.COLUMNS:
            (folder / table).symlink_to(data / table)
        usage = weir.run_sql(bench, dialects.for_weir(query), folder)
        if check:
            require_same_rows(query, data, folder / "out")
        return usage


def run_duckdb(query: str, data: Path) -> Usage:
    with scratch_folder() as folder:
        return process.run(duckdb(data, f"COPY ({dialects.for_duckdb(query)}) TO 'out.csv'"), folder)


def without_headers(data: Path) -> Path:
    """Flink's CSV format cannot skip them."""
    for file in data.glob("*/*.csv"):
        copy = data / "headless" / file.relative_to(data)
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            with file.open("rb") as rows, copy.open("wb") as to:
                rows.readline()
                shutil.copyfileobj(rows, to)
    return data / "headless"


def race(bench: Bench, query: str, data: Path) -> dict[str, float]:
    """Each engine's median time. Flink is slow enough for one run."""
    workload = f"Nexmark {query}"
    for run in range(bench.runs):
        record(bench, workload, "weir", run_weir(bench, query, data, check=run == bench.runs - 1))
        record(bench, workload, "DuckDB", run_duckdb(query, data))
    if (peer := flink.available(bench)) and query not in dialects.NOT_IN_FLINK:
        with scratch_folder() as folder:
            seconds = peer.run_sql(dialects.for_flink(query, without_headers(data)), folder)
        record(bench, workload, "Flink", Usage(seconds, cpu_seconds=0, anonymous_mib=0))
    return {name: median_of(runs).seconds for name, runs in bench.records[workload].items()}


def measure(bench: Bench) -> Iterator[Figure]:
    data = dataset(bench)
    times = {query: race(bench, query, data) for query in dialects.QUERIES}
    for query, seconds in times.items():
        basis = ", ".join(f"{engine} {number(each)} s" for engine, each in seconds.items())
        yield Figure(f"Nexmark {query}: faster than DuckDB", seconds["DuckDB"] / seconds["weir"], "x", basis)
    for peer, mean_goal, worst_goal in (("DuckDB", 1.5, 0.5), ("Flink", 10, 3)):
        ratios = {query: each[peer] / each["weir"] for query, each in times.items() if peer in each}
        if not ratios:
            continue
        worst = min(ratios, key=ratios.__getitem__)
        mean, basis = geometric_mean(ratios.values()), f"geometric mean of {len(ratios)} queries"
        yield Figure(f"Nexmark: faster than {peer}", mean, "x", basis, at_least=mean_goal)
        name = f"Nexmark, the worst query: faster than {peer}"
        yield Figure(name, ratios[worst], "x", worst, at_least=worst_goal)
