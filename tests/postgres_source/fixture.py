"""A private PostgreSQL that can be stopped and copied, and a job whose views are compared with it."""

import json
import os
import signal
import socket
import subprocess
import tempfile
import time
import unittest
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar

from servers import PASSWORD, POSTGRES_SERVER, sql

WEIR = os.path.abspath(os.environ["WEIR"])
Rows = Counter[str]


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.05)


class Server:
    def __init__(self, folder: Path) -> None:
        os.environ["PGPASSWORD"] = PASSWORD
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.start()

    def url(self, database: str, user: str = "weir") -> str:
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def start(self, *settings: str) -> None:
        usual = "log_min_messages=panic", "wal_level=logical", "fsync=off", "shared_buffers=16MB"
        flags = [f"--{each}" for each in (*usual, *settings)]
        self._process = subprocess.Popen([str(POSTGRES_SERVER), str(self.folder), str(self.port), *flags])
        wait_until(lambda: subprocess.run(["pg_isready", "-qd", self.url("postgres")]).returncode == 0)

    def stop(self, how: int = signal.SIGINT) -> None:
        self._process.send_signal(how)
        self._process.wait(120)


class WithServer(unittest.TestCase):
    """Each test has a folder and a database of its own."""

    server: ClassVar[Server]
    maxDiff = None

    @classmethod
    def setUpClass(cls) -> None:
        cls.server = Server(Path(cls.enterClassContext(tempfile.TemporaryDirectory(dir="/var/tmp"))))
        cls.addClassCleanup(cls.server.stop, signal.SIGQUIT)

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.database = self._testMethodName[:60]
        self.url = self.server.url(self.database)
        drop_slots = "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE NOT active"
        sql(self.server.url("postgres"), drop_slots)
        sql(self.server.url("postgres"), f"CREATE DATABASE {self.database}")
        self.queries: dict[str, str] = {}
        self.job = "job.sql"

    def sql(self, statement: str) -> list[str]:
        return sql(self.url, statement)

    def table(self, name: str, columns: str = "", options: str = "") -> str:
        return f"CREATE TABLE {name} ({columns}) WITH (postgres.url = '{self.url}', postgres.table = '{name}'{options});"

    def define(self, tables: str, **queries: str) -> None:
        self.queries = queries
        views = (
            f"CREATE MATERIALIZED VIEW {name} WITH (path = '{name}', format = 'jsonl') AS {query};"
            for name, query in queries.items()
        )
        (self.folder / self.job).write_text("SET checkpoint.every = '50ms';" + tables + "\n".join(views))

    def weir(self, command: str, *flags: str, succeeds: bool = True) -> str:
        done = subprocess.run(
            [WEIR, command, self.job, *flags], cwd=self.folder, capture_output=True, text=True, timeout=240
        )
        self.assertEqual(done.returncode == 0, succeeds, done.stderr)
        return done.stdout + done.stderr

    def catch_up(self, *flags: str) -> str:
        said = self.weir("run", "--once", *flags)
        for name in self.queries:
            self.assertEqual(self.shown(name), self.answer(name), said)
        return said

    @contextmanager
    def running(self) -> Iterator["subprocess.Popen[bytes]"]:
        """Ends with kill -9. What the job says goes to `said`."""
        with (
            (self.folder / "log").open("w") as log,
            subprocess.Popen([WEIR, "run", self.job], cwd=self.folder, stderr=log) as process,
        ):
            self.process = process
            try:
                yield process
            finally:
                process.kill()

    def said(self) -> str:
        return (self.folder / "log").read_text()

    def wait_for(self, condition: Callable[[], object]) -> None:
        wait_until(lambda: self.process.poll() is not None or condition())
        self.assertTrue(condition(), self.said())

    def wait_for_answers(self) -> None:
        answers = {name: self.answer(name) for name in self.queries}
        self.wait_for(lambda: all(self.shown(name) == rows for name, rows in answers.items()))

    def answer(self, view: str) -> Rows:
        lines = self.sql(f"SELECT to_jsonb(answer) FROM ({self.queries[view]}) answer")
        return Counter(json.dumps(json.loads(line), sort_keys=True) for line in lines)

    def commits(self, view: str) -> list[Rows]:
        """The view's rows after each commit that has changed it."""
        states: list[Rows] = []
        rows: Rows = Counter()
        for part in sorted((self.folder / view).glob("part-*")):
            for line in part.read_text().splitlines():
                row = json.loads(line)
                count = -1 if row.pop("_op", "+") == "-" else 1
                rows[json.dumps(row, sort_keys=True)] += count
            states.append(Counter({row: count for row, count in rows.items() if count != 0}))
        return states

    def shown(self, view: str) -> Rows:
        states = self.commits(view)
        return states[-1] if states else Counter()

    def slots(self, columns: str = "slot_name") -> list[str]:
        return self.sql(f"SELECT {columns} FROM pg_replication_slots WHERE database = current_database()")
