"""Runs random views over random tables, with kills, and compares what they commit with PostgreSQL.

Even seeds follow growing files, and are compared after each commit. Odd seeds also use event time,
whose results wait for the watermark, and are compared at the end.
"""

import argparse
import json
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from decimal import Decimal
from pathlib import Path

from queries import Generator, for_postgres
from servers import postgres
from tables import Table, as_csv, random_tables

VIEWS = 25
ROUNDS = 3

Answer = Counter[tuple[object, ...]]


def canonical(row: dict[str, object]) -> tuple[object, ...]:
    return tuple(value.replace("+00:00", "Z") if isinstance(value, str) else value for name, value in row.items() if name != "_op")


def answers(server: str, tables: list[Table], counts: list[int], queries: list[str]) -> list[Answer | None]:
    """None for a query that PostgreSQL refuses."""
    script = "SET timezone = 'UTC'; SET jit = off; SET statement_timeout = '2s';\n"
    script += "".join(table.for_postgres(count) for table, count in zip(tables, counts))
    script += "".join(f"SELECT {index}, coalesce(jsonb_agg(q), '[]') FROM ({for_postgres(query)}) q;\n" for index, query in enumerate(queries))
    printed = subprocess.run(["psql", "-XqAt", server], input=script, text=True, capture_output=True, check=True).stdout
    found = dict(line.split("|", 1) for line in printed.splitlines())
    return [Counter(map(canonical, json.loads(found[str(index)], parse_float=Decimal))) if str(index) in found else None for index in range(len(queries))]


def fault_of(view: Path, wanted: Answer) -> str | None:
    rows: Answer = Counter()
    for part in sorted(view.glob("part-*")):
        signs: dict[str, str] = {}
        for line in part.read_text().splitlines():
            fields = json.loads(line, parse_float=Decimal)
            sign, row = fields.get("_op", "+"), canonical(fields)
            rows[row] += 1 if sign == "+" else -1
            if signs.setdefault(repr(row), sign) != sign:
                return f"one commit adds and takes back {row}"
            if rows[row] < 0:
                return f"{row} is taken back before it is added"
    missing, extra = wanted - rows, rows - wanted
    return f"missing {list(missing.items())[:3]}, extra {list(extra.items())[:3]}" if missing or extra else None


def run_with_kills(command: list[str], folder: Path, rng: random.Random) -> str | None:
    for patience in [rng.uniform(0.05, 0.8), 120][rng.randrange(2):]:
        try:
            done = subprocess.run([*command, "--parallelism", str(rng.randint(1, 3))], cwd=folder, text=True, capture_output=True, timeout=patience)
        except subprocess.TimeoutExpired:
            continue
        return f"exit status {done.returncode}: {done.stderr[-600:]}" if done.returncode else None
    return "it does not end"


def check(seed: int, weir: Path, server: str, folder: Path, only: int | None) -> tuple[int, list[str]]:
    """Returns the number of queries that were compared, and their faults."""
    rng = random.Random(seed)
    timed = seed % 2 == 1
    tables = random_tables(rng)
    generator = Generator(rng, tables, timed)
    queries = [generator.query(rng.choice([1, 1, 2]), []).text for _ in range(VIEWS)]
    cuts = [[len(table.rows) if table.kind == "static" else len(table.rows) * (step + 1) // ROUNDS for table in tables] for step in range(ROUNDS)]
    cuts = cuts[-1:] if timed else cuts
    wanted = [answers(server, tables, counts, queries) for counts in cuts]
    chosen = [index for index in range(VIEWS) if only in (None, index) and all(each[index] is not None for each in wanted)]

    script = f"SET checkpoint.every = '{'100ms' if timed else '1h'}';\n"
    script += "".join(table.for_weir(", rate = 60" if timed else ", follow = true") for table in tables)
    script += "".join(f"CREATE MATERIALIZED VIEW v{index} WITH (path = 'v{index}', format = 'jsonl') AS\n{queries[index]};\n" for index in chosen)
    (folder / "job.sql").write_text(script)
    written = [0] * len(tables)
    for counts, expected in zip(cuts, wanted):
        for table, begin, end in zip(tables, written, counts):
            (folder / table.name).mkdir(exist_ok=True)
            for half in (0, 1):
                with (folder / table.name / f"{half}.csv").open("a") as file:
                    file.write(table.header * (begin == 0) + as_csv([table.rows[at] for at in range(begin, end) if at % 2 == half]))
        written = counts
        if failure := run_with_kills([str(weir), "run", "job.sql", *["--once"] * (not timed)], folder, rng):
            return len(chosen), [failure]
        faults = [f"v{index}: {fault}\n  {queries[index]}" for index in chosen if (fault := fault_of(folder / f"v{index}", expected[index] or Counter()))]
        if faults:
            return len(chosen), faults
    return len(chosen), []


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weir", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="the first")
    parser.add_argument("--queries", type=int, default=200, help="how many to compare, at least")
    parser.add_argument("--view", type=int, help="run only this one of each seed's views")
    options = parser.parse_args()
    seed, compared, failed = options.seed, 0, 0
    with postgres() as url:
        while compared < options.queries:
            folder = Path(tempfile.mkdtemp(prefix=f"weir-random-sql-{seed}-"))
            count, faults = check(seed, options.weir.resolve(), url + "/postgres", folder, options.view)
            for fault in faults:
                print(f"seed {seed}, kept in {folder}: {fault}", flush=True)
            if not faults:
                shutil.rmtree(folder)
            seed, compared, failed = seed + 1, compared + count, failed + len(faults)
    print(f"{compared} queries of seeds {options.seed} to {seed - 1} compared, {failed} faults")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
