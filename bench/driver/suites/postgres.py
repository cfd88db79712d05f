"""The PostgreSQL sink beside psql's \\copy, on the same rows and a private server."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .. import weir
from ..bench import ROOT, Bench, Failure, Usage, output_of
from ..data import Dataset, folder_with
from ..process import Process, run
from ..race import median_of, record
from ..report import Figure, against, number

CLICKS = Dataset(clicks=5_000_000, conversions=1)
WORKLOAD = "load into PostgreSQL"
EMPTY_TABLE = """DROP TABLE IF EXISTS clicks;
    CREATE TABLE clicks (click_id bigint, user_id text, campaign text, ts bigint)"""
DIGEST = "SELECT count(*), sum(hashtext(clicks::text)) FROM clicks"


def sql(url: str, statement: str) -> str:
    return output_of(["psql", "-XAtq", "-c", statement, url])


@contextmanager
def private_server(*flags: str) -> Iterator[str]:
    """Its folder is on a disk, and one that its user can reach."""
    os.environ["PGPASSWORD"] = secrets.token_hex(8)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"postgresql://weir@127.0.0.1:{port}/postgres"
    with (
        tempfile.TemporaryDirectory(dir="/var/tmp") as folder,
        Process([ROOT / "tests/support/postgres_server", folder, str(port), *flags], Path(folder)) as server,
    ):
        while subprocess.run(["pg_isready", "-qd", url]).returncode != 0:
            if not server.outlasts(0.1):
                server.finish()
        try:
            yield url
        finally:
            server.stop()


def load(bench: Bench, contender: str, url: str, folder: Path) -> Usage:
    if contender == "psql":
        return run(["psql", "-Xq", "-c", r"\copy clicks FROM clicks.csv CSV HEADER", url], folder)
    job: weir.Job = {
        "source": {"clicks": {"path": "clicks.csv"}},
        "sink": {"out": {"from": "clicks", "postgres": {"url": url, "table": "clicks"}}},
    }
    return weir.run(bench, job, folder)


def measure(bench: Bench) -> Iterator[Figure]:
    if not shutil.which("psql"):
        output_of([ROOT / "dev", "packages", "test"])
    data = CLICKS.scaled(bench)
    digests = set()
    with private_server() as url:
        for _ in range(bench.runs):
            for contender in "weir", "psql":
                sql(url, EMPTY_TABLE + "; CHECKPOINT")
                with folder_with(bench, data) as folder:
                    record(bench, WORKLOAD, contender, load(bench, contender, url, folder))
                digests.add(sql(url, DIGEST))
    if len(digests) != 1 or not digests.pop().startswith(f"{data.clicks}|"):
        raise Failure("weir and psql did not load the same rows")
    ours, theirs = (median_of(bench.records[WORKLOAD][name]) for name in ("weir", "psql"))
    basis = (
        f"{against(ours, theirs)} for {data.clicks:,} rows; "
        f"{number(ours.cpu_seconds)} s of the client's CPU against {number(theirs.cpu_seconds)} s"
    )
    yield Figure(
        "PostgreSQL sink: rate beside \\copy", theirs.seconds / ours.seconds, "x", basis, at_least=0.5
    )
