"""Runs three nodes with TLS, each in a network namespace, and cuts their links with nftables."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from network import Network, enter_private_namespaces, shell, wait_until

NODES = ("coordinator", "one", "two")
KEYS = 500
JOB = """
checkpoint.every = "100ms"
source.events = { path = "events.csv", time = "t", time_unit = "s", max_delay = "0s", follow = true }
op.by_a = { type = "interval_join", left = "events", right = "events", on = "a", lower = "0s", upper = "0s" }
op.by_b = { type = "dedup", from = "by_a", on = "b", within = "1s" }
sink.out = { from = "by_b", path = "out", columns = ["t"] }
"""


class Cluster:
    def __init__(self, weir: str, folder: Path, cleanup: ExitStack) -> None:
        self.weir, self.folder, self.cleanup = weir, folder, cleanup
        self.network = Network(NODES)
        self.disk = folder / "coordinator"
        self.rows = 0
        self.disk.mkdir()
        (self.disk / "job.toml").write_text(JOB)
        (self.disk / "events.csv").write_text("a,b,t\n")
        shell(f"{weir} certs {folder}/certs" + "".join(f" --node {node}" for node in NODES))

    def start(self, node: str, *words: str) -> "subprocess.Popen[bytes]":
        """A worker finds an empty disk of its own where the coordinator has its files."""
        own_disk = "" if node == "coordinator" else f"mount -t tmpfs none {self.disk} && "
        script = f'{own_disk}cd {self.disk} && exec "$@"'
        command = [*self.network.on(node), "sh", "-c", script, "sh", self.weir, *words]
        with (self.folder / f"{node}.log").open("ab") as log:
            child = subprocess.Popen([*command, "--tls", f"{self.folder}/certs/{node}"], stderr=log)
        self.cleanup.callback(child.kill)
        return child

    def said(self, text: str) -> int:
        return (self.folder / "coordinator.log").read_text().count(text)

    def committed(self) -> list[int]:
        parts = (self.disk / "out").glob("part-*")
        return sorted(int(line) for part in parts for line in part.read_text().split()[1:])

    def expect_progress(self, when: str) -> None:
        """Adds rows. All but the newest, which the watermark has not passed, must come out once."""
        times = range(self.rows, self.rows + 2000)
        with (self.disk / "events.csv").open("a") as events:
            events.write("".join(f"a{t % KEYS},b{t * 7 % KEYS},{t}\n" for t in times))
        self.rows = times.stop
        wait_until(lambda: len(self.committed()) >= self.rows - 1, f"output {when}")
        if self.committed() != list(range(self.rows - 1)):
            raise AssertionError(f"rows are missing or doubled {when}")
        print(f"ok: output goes on {when}", flush=True)


def play(cluster: Cluster) -> None:
    address = f"{cluster.network.hosts['coordinator']}:7400"
    deaf = cluster.network.deaf
    workers = [
        cluster.start(node, "worker", "--join", address, "--cache-dir", "cache")
        for node in ("one", "two")
    ]
    flags = ("--listen", address, "--workers", "2", "--parallelism", "4", "--report", "report.json")
    coordinator = cluster.start("coordinator", "run", "job.toml", *flags)
    cluster.expect_progress("with all links up")

    with deaf("coordinator", "two"):
        cluster.expect_progress("while the coordinator cannot hear a worker")
    wait_until(lambda: cluster.said("has joined") == 3, "the worker to come back")
    cluster.expect_progress("once that worker is back")

    with deaf("one", "two"), deaf("two", "one"):
        cluster.expect_progress("while the workers cannot reach each other")
        wait_until(lambda: cluster.said("cannot reach") > 0, "the cut to be noticed")
        cluster.expect_progress("once that is noticed")

    for process in [coordinator, *workers]:
        process.terminate()
        if process.wait(60) != 0:
            raise AssertionError("a process did not stop cleanly")
    if json.loads((cluster.disk / "report.json").read_text())["recoveries"] < 2:
        raise AssertionError("a cut link caused no rollback")


def main() -> None:
    weir = os.path.abspath(sys.argv[1])
    enter_private_namespaces()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as cleanup:
        try:
            play(Cluster(weir, Path(folder), cleanup))
        except Exception:
            for log in sorted(Path(folder).glob("*.log")):
                print(f"== {log.name}\n{log.read_text()}", file=sys.stderr)
            raise


if __name__ == "__main__":
    main()
