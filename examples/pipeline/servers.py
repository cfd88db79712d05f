"""A private PostgreSQL server on loopback."""

import os
import secrets
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

POSTGRES_SERVER = Path(__file__).resolve().parents[2] / "tests/support/postgres_server"
PASSWORD = secrets.token_hex(8)


def output_of(*command: str, given: str = "") -> str:
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout


def sql(url: str, statement: str) -> list[str]:
    return output_of("psql", "-XAtq", "-F,", "-c", statement, url).splitlines()


@contextmanager
def postgres(*settings: str) -> Iterator[str]:
    """Yields its URL, without a database. The password is in PGPASSWORD. A setting is NAME=VALUE."""
    os.environ["PGPASSWORD"] = PASSWORD
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"postgresql://weir@127.0.0.1:{port}"
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        flags = [f"--{each}" for each in ("log_min_messages=panic", *settings)]
        with subprocess.Popen([str(POSTGRES_SERVER), folder, str(port), *flags]) as server:
            try:
                while subprocess.run(["pg_isready", "-qd", url]).returncode != 0:
                    if server.poll() is not None:
                        raise RuntimeError("PostgreSQL did not start")
                    time.sleep(0.1)
                yield url
            finally:
                server.send_signal(signal.SIGQUIT)
