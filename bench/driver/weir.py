"""Writes job files, starts the `weir` command, and asks it how it is doing."""

import json
import socket
import tomllib
import urllib.request
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from typing import Any

from .bench import ROOT, Bench, Failure, Usage
from .data import Dataset
from .process import Process
from .race import Contender

Job = dict[str, Any]


def load_job(name: str, data: Dataset) -> Job:
    """One of the files in jobs/, with sources that suit the input."""
    job = tomllib.loads((ROOT / f"bench/jobs/{name}.toml").read_text())
    for stream, source in job["source"].items():
        source["path"] = f"{stream}{'-*' if data.files > 1 else ''}.{data.format}"
        source["max_delay"] = f"{data.disorder_ms}ms"
    return job


def as_toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {as_toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value)


def start(bench: Bench, job: Job, folder: Path, *flags: str) -> Process:
    (folder / "job.toml").write_text("".join(f"{k} = {as_toml(v)}\n" for k, v in job.items()))
    return Process([bench.program("weir"), "run", "job.toml", *flags], folder)


def run(bench: Bench, job: Job, folder: Path, *flags: str) -> Usage:
    with start(bench, job, folder, *flags) as process:
        return process.finish()


def contender(bench: Bench, job: Job, data: Dataset, name: str = "weir") -> Contender:
    return Contender(name, data, lambda folder: run(bench, job, folder))


def run_sql(bench: Bench, text: str, folder: Path) -> Usage:
    (folder / "job.sql").write_text(text)
    with Process([bench.program("weir"), "run", "job.sql"], folder) as process:
        return process.finish()


def sql_contender(bench: Bench, name: str, data: Dataset) -> Contender:
    """One of the SQL files in jobs/."""
    text = (ROOT / f"bench/jobs/{name}.sql").read_text()
    return Contender("weir, in SQL", data, lambda folder: run_sql(bench, text, folder))


def store_bytes(folder: Path) -> int:
    """What the job's state takes on disk; a sparse file's length would say more."""
    return sum(file.stat().st_blocks * 512 for file in (folder / "job.state").rglob("*"))


@dataclass(frozen=True)
class Status:
    rows_read: int
    checkpoints: int
    checkpoint_bytes: int
    checkpoint_seconds: float


class Monitor:
    """The client of one run's `--http`, on a free loopback port."""

    def __init__(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._address = f"127.0.0.1:{probe.getsockname()[1]}"
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        self.flags = ("--http", self._address)

    def get(self, path: str) -> bytes | None:
        """None while the job is not yet listening, or no longer."""
        try:
            with self._opener.open(f"http://{self._address}{path}", timeout=5) as response:
                return bytes(response.read())
        except (OSError, HTTPException):
            return None

    def status(self) -> Status | None:
        if (body := self.get("/api/status")) is None:
            return None
        status = json.loads(body)
        try:
            return Status(
                rows_read=sum(stage["counters"].get("read", 0) for stage in status["stages"]),
                checkpoints=status["checkpoints"]["completed"],
                checkpoint_bytes=status["checkpoints"]["latest_bytes"],
                checkpoint_seconds=status["checkpoints"]["latest_seconds"],
            )
        except KeyError as missing:
            raise Failure(f"/api/status has no {missing}") from None
