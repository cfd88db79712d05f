"""The standard join on workers, the cost of losing one or the leader, and checkpoints behind a slow sink."""

import hashlib
import secrets
import shutil
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from .. import weir
from ..bench import MIB, ROOT, Bench, Command, Failure, Usage, output_of, scratch_folder
from ..data import QUERIES, STANDARD, expected, folder_with, require_result, result_in
from ..process import Process
from ..race import Contender
from ..report import Figure, number, time_ratio
from .overheads import beside_standard

PACED_SECONDS = 4
SLOW_SINK_ROWS_PER_SECOND = 50_000
CHECKPOINTS_TIMED = 3

# The join keeps every item, and each probe needs one of them.
ITEMS = 1_000_000
ITEM_BYTES = 1024
LARGE_STATE = """
CREATE TABLE items (id bigint, content text) WITH (path = 'items.csv', follow = true, shared = true);
CREATE TABLE probes (n bigint, item bigint) WITH (path = 'probes.csv', follow = true);
CREATE MATERIALIZED VIEW found WITH (path = 'out', format = 'csv') AS
  SELECT n, content FROM probes JOIN items ON id = item;
"""


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


class Cluster(ExitStack):
    """A coordinator, two workers and perhaps spares, on loopback."""

    def __init__(self, bench: Bench, job: weir.Job, folder: Path, spares: int = 0) -> None:
        super().__init__()
        address = free_address()
        program = bench.program("weir")
        self.coordinator = self.enter_context(
            weir.start(bench, job, folder, "--listen", address, "--workers", "2")
        )
        roles = [["--spare"] if index >= 2 else [] for index in range(2 + spares)]
        self.workers = [
            self.enter_context(Process([program, "worker", "--join", address, *flags], folder))
            for flags in roles
        ]

    def finish(self) -> Usage:
        """The coordinator's time, and the CPU time of all."""
        whole = self.coordinator.finish()
        shares = sum(worker.finish().cpu_seconds for worker in self.workers)
        return Usage(whole.seconds, whole.cpu_seconds + shares, whole.anonymous_mib)


def throughput(bench: Bench) -> Iterator[Figure]:
    data = STANDARD.scaled(bench)

    def run(folder: Path) -> Usage:
        with Cluster(bench, weir.load_job("join", data), folder) as cluster:
            usage = cluster.finish()
        return usage

    ours, alone = beside_standard(bench, "Cluster", Contender("two workers", data, run))
    yield time_ratio("Join on two workers: time over one process's", ours, alone, at_most=1.9)


def await_commit(coordinator: Process, folder: Path) -> None:
    before = set(folder.glob("out/part-*"))
    while set(folder.glob("out/part-*")) == before:
        if not coordinator.outlasts(0.002):
            raise Failure("the job ended while a commit was awaited")


def failover(bench: Bench) -> Iterator[Figure]:
    data = STANDARD.scaled(bench)
    job = weir.load_job("join", data)
    job["source"]["clicks"]["rate"] = data.clicks / PACED_SECONDS
    gaps = []
    for _ in range(bench.runs):
        with folder_with(bench, data) as folder, Cluster(bench, job, folder, spares=1) as cluster:
            await_commit(cluster.coordinator, folder)
            # Half-way to the next checkpoint, so that the next part cannot be of the old attempt.
            cluster.coordinator.outlasts(0.5)
            killed_at = time.perf_counter()
            cluster.workers.pop(0).kill()
            await_commit(cluster.coordinator, folder)
            gaps.append(time.perf_counter() - killed_at)
            cluster.finish()
            wanted = expected(bench, data, QUERIES["join"])
            require_result("the cluster", result_in(bench, folder, True), wanted)
    bench.series["failover_seconds"] = gaps
    name = "From a killed worker to the next commit, with a spare"
    yield Figure(name, median(gaps), " s", f"at most {number(max(gaps))} s", at_most=1)


def content_of(item: int) -> str:
    return hashlib.shake_128(str(item).encode()).hexdigest(ITEM_BYTES // 2)


def bucket_settings(folder: Path, running: ExitStack) -> str:
    """Starts MinIO. The job waits until that answers."""
    server = ROOT / "tests/support/minio_server"
    output_of([server])
    address, key = free_address(), secrets.token_hex(8)
    keys = [f"AWS_ACCESS_KEY_ID={key}", f"AWS_SECRET_ACCESS_KEY={key}"]
    running.enter_context(Process(["env", *keys, server, folder / "minio", address], folder))
    settings = {"url": "s3://weir/job", "endpoint": f"http://{address}"}
    settings |= {"access_key_id": key, "secret_access_key": key}
    return "".join(f"SET checkpoint.mirror.s3.{k} = '{v}';" for k, v in settings.items())


def await_probe(leader: Process, folder: Path, rows: list[str], item: int) -> None:
    """Asks for an item, and requires that the output then has all `rows` and that one."""
    with (folder / "probes.csv").open("a") as probes:
        print(f"{len(rows)},{item}", file=probes)
    rows.append(f"{len(rows)},{content_of(item)}")
    while True:
        found = [row for part in folder.glob("out/part-*") for row in part.read_text().split()[1:]]
        if len(found) >= len(rows):
            break
        if not leader.outlasts(0.02):
            leader.finish()
            raise Failure("the job ended while a commit was awaited")
    if sorted(found) != sorted(rows):
        raise Failure("a takeover has changed the job's output")


def await_copy(standby: Process, disk: Path) -> None:
    """Until the standby has fetched what it fetches ahead of a takeover."""
    sizes: list[int] = []
    while len(sizes) < 4 or sizes[-1] - sizes[-4] > MIB:
        if not standby.outlasts(1):
            standby.finish()
            raise Failure("a standby has ended")
        sizes.append(sum(file.stat().st_blocks * 512 for file in disk.glob("*.mdb")))


def takeover_seconds(bench: Bench, items: int, on_workers: bool) -> list[float]:
    program: Command = ["env", "no_proxy=*", bench.program("weir")]
    addresses = [free_address(), free_address()]
    with scratch_folder() as folder, ExitStack() as running:
        with (folder / "items.csv").open("w") as file:
            print("id,content", file=file)
            file.writelines(f"{item},{content_of(item)}\n" for item in range(items))
        (folder / "probes.csv").write_text("n,item\n")
        mirror = bucket_settings(folder, running) if on_workers else "SET checkpoint.mirror = 'mirror';"
        (folder / "job.sql").write_text(mirror + LARGE_STATE)

        def start(*words: str) -> Process:
            return running.enter_context(Process([*program, *words], folder))

        def coordinator(turn: int) -> Process:
            cluster = ["--listen", addresses[turn % 2], "--workers", "2"] if on_workers else []
            return start("run", "job.sql", "--standby", "--state-dir", f"disk{turn}", *cluster)

        leader = coordinator(0)
        for _ in range(2 if on_workers else 0):
            start("worker", "--join", ",".join(addresses))
        rows: list[str] = []
        await_probe(leader, folder, rows, items - 1)
        gaps = []
        for turn in range(1, bench.runs + 1):
            standby = coordinator(turn)
            await_copy(standby, folder / f"disk{turn}")
            killed_at = time.perf_counter()
            leader.kill()
            leader = standby
            await_probe(leader, folder, rows, items * turn // (bench.runs + 1))
            gaps.append(time.perf_counter() - killed_at)
            shutil.rmtree(folder / f"disk{turn - 1}")
    return gaps


def takeover(bench: Bench) -> Iterator[Figure]:
    for on_workers, setup in (False, "one process and a folder"), (True, "two workers and MinIO"):
        for items in bench.scaled(ITEMS // 1000), bench.scaled(ITEMS):
            gaps = takeover_seconds(bench, items, on_workers)
            state = f"{number(items * ITEM_BYTES / MIB)} MiB of state"
            bench.series[f"takeover_seconds, {setup}, {state}"] = gaps
            name = f"From a killed leader to the next commit: {setup}, {state}"
            yield Figure(name, median(gaps), " s", f"at most {number(max(gaps))} s", at_most=10)


def checkpoint_seconds(bench: Bench, mode: str) -> float:
    data = STANDARD.scaled(bench)
    job = weir.load_job("join", data)
    job["checkpoint"] = {"mode": mode}
    job["sink"]["out"]["rate"] = bench.scaled(SLOW_SINK_ROWS_PER_SECOND)
    monitor = weir.Monitor()
    durations: dict[int, float] = {}
    with folder_with(bench, data) as folder, weir.start(bench, job, folder, *monitor.flags) as run:
        while len(durations) < CHECKPOINTS_TIMED and run.outlasts(0.1):
            if (status := monitor.status()) and status.checkpoints:
                durations[status.checkpoints] = status.checkpoint_seconds
    if not durations:
        raise Failure(f"no {mode} checkpoint was seen behind the slow sink")
    return median(durations.values())


def backpressure(bench: Bench) -> Iterator[Figure]:
    for mode in ("aligned", "unaligned"):
        name = f"An {mode} checkpoint behind a slow sink"
        basis = f"{bench.scaled(SLOW_SINK_ROWS_PER_SECOND):,} rows/s"
        yield Figure(name, checkpoint_seconds(bench, mode), " s", basis)
