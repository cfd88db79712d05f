"""The PostgreSQL source beside pg_recvlogical: both catch up with the same log, from a private server."""

import csv
import shutil
from collections.abc import Iterator
from pathlib import Path

from ..bench import ROOT, Bench, Failure, output_of, scratch_folder
from ..process import run
from ..race import median_of, record
from ..report import Figure, against, number
from .postgres import private_server, sql

ACCOUNTS = 100_000
CHANGES = 1_000_000
# The rows that each transaction updates.
WORKLOADS = {"small transactions": 4, "large transactions": 10_000}
QUERY = "SELECT count(*), sum(balance) FROM accounts"


def set_up(url: str, folder: Path) -> None:
    sql(url, "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots")
    sql(
        url,
        f"""DROP PUBLICATION IF EXISTS peer; DROP TABLE IF EXISTS accounts;
        CREATE TABLE accounts (id int PRIMARY KEY, branch int, balance bigint, owner text, changed timestamptz);
        INSERT INTO accounts SELECT n, n % 100, 0, md5(n::text), now() FROM generate_series(0, {ACCOUNTS - 1}) n;
        CREATE PUBLICATION peer FOR TABLE accounts""",
    )
    sql(url, "SELECT pg_create_logical_replication_slot('peer', 'pgoutput')")
    (folder / "job.sql").write_text(
        f"""CREATE TABLE accounts () WITH (postgres.url = '{url}', postgres.table = 'accounts');
        CREATE MATERIALIZED VIEW totals WITH (path = 'totals.csv') AS {QUERY}"""
    )


def write_log(url: str, changes: int, at_once: int) -> str:
    """Returns where the log ends."""
    sql(
        url,
        f"""DO $$ BEGIN FOR done IN 0..{changes - 1} BY {at_once} LOOP
          SET LOCAL synchronous_commit = off;
          UPDATE accounts SET balance = balance + 1, changed = now()
          WHERE id >= done % {ACCOUNTS} AND id < done % {ACCOUNTS} + {at_once};
          COMMIT;
        END LOOP; END $$""",
    )
    sql(url, "CHECKPOINT")
    return sql(url, "SELECT pg_current_wal_flush_lsn()").strip()


def measure(bench: Bench) -> Iterator[Figure]:
    if not shutil.which("psql"):
        output_of([ROOT / "dev", "packages", "test"])
    changes = bench.scaled(CHANGES)
    with private_server("--wal_level=logical") as url:
        for name, at_once in WORKLOADS.items():
            workload = f"catch up with PostgreSQL, {name}"
            for _ in range(bench.runs):
                # New slots each time, since an old one would first decode earlier log again.
                with scratch_folder() as folder:
                    set_up(url, folder)
                    catch_up: list[str | Path] = [bench.program("weir"), "run", "job.sql", "--once"]
                    run(catch_up, folder)
                    end = write_log(url, changes, at_once)
                    record(bench, workload, "weir", run(catch_up, folder))
                    plugin = "-oproto_version=1", "-opublication_names=peer"
                    peer: list[str | Path] = ["pg_recvlogical", "-d", url, "-Speer", "--start", "-E", end]
                    record(bench, workload, "pg_recvlogical", run([*peer, *plugin, "-F0", "-f/dev/null"], folder))
                    *_, last = csv.reader((folder / "totals.csv").read_text().splitlines())
                    if "|".join(last[1:]) != sql(url, QUERY).strip():
                        raise Failure("weir's view differs from PostgreSQL's answer")
            ours, theirs = (median_of(bench.records[workload][each]) for each in ("weir", "pg_recvlogical"))
            basis = (
                f"{against(ours, theirs)} for {changes:,} updates, {at_once:,} to a transaction; "
                f"{number(ours.cpu_seconds)} s of the client's CPU against {number(theirs.cpu_seconds)} s"
            )
            title = f"PostgreSQL source, {name}: rate beside pg_recvlogical"
            yield Figure(title, theirs.seconds / ours.seconds, "x", basis, at_least=0.7)
