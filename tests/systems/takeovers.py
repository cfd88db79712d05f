"""Strikes one leader after another. The job must commit exactly the rows of an undisturbed run."""

import argparse
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from minio_store import fetch_minio, minio
from network import Network, enter_private_namespaces, is_real_root, shell, wait_until
from servers import postgres
from takeover_job import Job, Shop

COORDINATORS = ("ada", "bob", "cy")
PORT = 7400
TAKING_OVER = "taking over"
STANDING_BY = "standing by"


class Node:
    """A machine with one process, a disk of its own and a log that outlives both."""

    def __init__(self, name: str, folder: Path, command: list[str], environment: dict[str, str]) -> None:
        self.name, self.folder = name, folder
        self.log = folder / f"{name}.log"
        self._command, self._environment = command, environment
        self.start()

    def start(self) -> None:
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self._command, cwd=self.folder, env=self._environment, stderr=log)

    def note(self, text: str) -> None:
        with self.log.open("a") as log:
            print(f"-- {time.strftime('%T')} {text}", file=log)

    def said(self, text: str) -> int:
        return self.log.read_text().count(text)

    def destroy(self) -> None:
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder / f"{self.name}.disk", ignore_errors=True)

    def stop(self) -> None:
        self.process.terminate()
        assert self.process.wait(60) == 0, f"{self.name} did not stop cleanly"


@dataclass(frozen=True)
class Fault:
    """It lasts until a successor has committed, or only until there is one."""

    name: str
    begin: Callable[[Node], AbstractContextManager[None]]
    ends_at_takeover: bool = False


class Site:
    """Three coordinators, all started as standbys, and perhaps workers."""

    def __init__(self, job: Job, shop: Shop, network: Network | None) -> None:
        self.job, self.shop, self.network = job, shop, network
        self.coordinators: list[Node] = []
        self.workers: list[Node] = []
        self._takeovers = dict.fromkeys(COORDINATORS, 0)
        self._dead: Node | None = None

    def start(self, weir: str, workers: list[str], environment: dict[str, str], cleanup: ExitStack) -> None:
        def node(name: str, *words: str) -> Node:
            command = [*(self.network.on(name) if self.network else []), weir, *words]
            tls = ["--tls", f"certs/{name}"] if workers else []
            made = Node(name, self.job.folder, command + tls, environment)
            cleanup.callback(made.destroy)
            return made

        addresses = {}
        if self.network and workers:
            shell(f"{weir} certs {self.job.folder}/certs" + "".join(f" --node {n}" for n in [*COORDINATORS, *workers]))
            addresses = {name: f"{self.network.hosts[name]}:{PORT}" for name in COORDINATORS}
        for name in COORDINATORS:
            flags = ["--listen", addresses[name], "--workers", str(len(workers))] if workers else []
            self.coordinators.append(node(name, "run", "job.sql", "--standby", "--state-dir", f"{name}.disk", *flags))
        for name in workers:
            join = ",".join(addresses.values())
            self.workers.append(node(name, "worker", "--join", join, "--cache-dir", f"{name}.disk"))

    def wait_until(self, condition: Callable[[], object], what: str) -> None:
        def holds() -> object:
            for node in self.coordinators + self.workers:
                status = node.process.poll()
                assert status is None or node is self._dead, f"{node.name} exited with {status} before {what}"
            return condition()

        wait_until(holds, what)

    def await_takeover(self) -> None:
        def new_leader() -> bool:
            found = False
            for node in self.coordinators:
                before, self._takeovers[node.name] = self._takeovers[node.name], node.said(TAKING_OVER)
                if self._takeovers[node.name] > before:
                    self.leader, found = node, True
            return found

        self.wait_until(new_leader, "a takeover")

    def await_commit_of(self, order: int) -> None:
        self.wait_until(lambda: self.job.latest_order() >= order, "a commit")

    def renew(self, node: Node) -> None:
        """With an empty disk."""
        node.destroy()
        node.note("started again with an empty disk")
        waits = node.said(STANDING_BY)
        node.start()
        self._dead = None
        self.wait_until(lambda: node.said(STANDING_BY) > waits, f"{node.name} to stand by")

    @contextmanager
    def killed(self, node: Node) -> Iterator[None]:
        self._dead = node
        node.destroy()
        yield

    @contextmanager
    def frozen(self, node: Node) -> Iterator[None]:
        node.process.send_signal(signal.SIGSTOP)
        yield
        node.process.send_signal(signal.SIGCONT)

    def faults(self) -> list[Fault]:
        found = [Fault("killed", self.killed), Fault("frozen", self.frozen)]
        found.append(Fault("frozen, and woken at the takeover", self.frozen, ends_at_takeover=True))
        if self.network is None:
            return found
        network = self.network

        def cut(name: str, others: list[str]) -> Fault:
            return Fault(f"cut off from {name}", lambda node: network.deaf(node.name, *others, mute=True))

        # A folder is on this machine's disk, which no rule cuts off.
        if "store" in network.hosts:
            found += [cut("everything", list(network.hosts)), cut("the store", ["store"])]
        if self.workers:
            found.append(cut("the workers", [each.name for each in self.workers]))
        return found

    def strike(self, fault: Fault, wipes: bool) -> float:
        """The seconds until a successor has committed a row that was written after the fault."""
        victim = self.leader
        waits = victim.said(STANDING_BY)
        for node in self.coordinators + self.workers:
            node.note(f"{victim.name} is {fault.name}")
        with ExitStack() as lasting:
            lasting.enter_context(fault.begin(victim))
            began, order = time.monotonic(), self.shop.orders
            self.await_takeover()
            if fault.ends_at_takeover:
                lasting.close()
            self.await_commit_of(order)
            seconds = time.monotonic() - began
        assert self.leader is not victim, f"{victim.name} leads again"
        if victim is not self._dead:
            self.wait_until(lambda: victim.said(STANDING_BY) > waits, f"{victim.name} to find that it is deposed")
        if wipes or victim is self._dead:
            self.renew(victim)
        return seconds

    def stop(self) -> None:
        """The standbys go first, or they would take over."""
        for node in [*(each for each in self.coordinators if each is not self.leader), self.leader, *self.workers]:
            node.stop()


def play(site: Site, count: int | None, chance: random.Random) -> None:
    faults = site.faults()
    gaps = []
    with site.shop.open():
        site.await_takeover()
        for number in range(count or len(faults)):
            # Some more rows, so that faults meet all stages of a checkpoint.
            site.await_commit_of(site.shop.orders)
            later = site.shop.orders + chance.randrange(500)
            site.wait_until(lambda: site.shop.orders >= later, "more orders")
            fault = faults[number % len(faults)]
            # A leader that keeps its disk and its process must be able to lead again, too.
            gaps.append(site.strike(fault, wipes=chance.random() < 0.75))
            print(f"figure: {gaps[-1]:4.1f} s to the next commit after a leader was {fault.name}", flush=True)
    print(f"figure: {len(gaps)} takeovers, in a median of {median(gaps):.1f} s and at most {max(gaps):.1f} s")


def compare(site: Site, weir: str, undisturbed: Job) -> None:
    subprocess.run([weir, "run", "job.sql", "--once"], cwd=undisturbed.folder, check=True, timeout=120)
    wanted = undisturbed.committed()
    assert all(wanted.values()), "a sink of the undisturbed run is empty"
    assert sorted(int(row.split(",")[0]) for row in wanted["paid"].elements()) == sorted(site.shop.paid)
    with suppress(TimeoutError):
        site.wait_until(lambda: site.job.committed() == wanted, "the last rows")
    site.stop()
    site.job.require_parts_unchanged()
    for sink, rows in site.job.committed().items():
        surplus = rows.copy()
        surplus.subtract(wanted[sink])
        wrong = [(row, n) for row, n in surplus.items() if n]
        assert not wrong, f"{sink} has {len(wrong)} rows too often or too seldom, such as {wrong[:10]}"
    counts = ", ".join(f"{rows.total():,} in {sink}" for sink, rows in wanted.items())
    print(f"figure: the rows are those of an undisturbed run: {counts}")


def start_database(network: Network | None, cleanup: ExitStack) -> str | None:
    if network is None:
        return cleanup.enter_context(postgres("fsync=off"))
    if not is_real_root():
        print("figure: no PostgreSQL sinks, since only root can run the server in these namespaces")
        return None
    rules = cleanup.enter_context(tempfile.NamedTemporaryFile("w"))
    print("host all all all scram-sha-256", file=rules, flush=True)
    os.chmod(rules.name, 0o644)
    host = network.hosts["database"]
    url = cleanup.enter_context(postgres("fsync=off", f"listen_addresses=127.0.0.1,{host}", f"hba_file={rules.name}"))
    return url.replace("127.0.0.1", host)


def main(mirror: str, workers: int) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weir", help="the weir command")
    count_help = "how many leaders to strike; by default WEIR_TAKEOVERS, or one for each kind of fault"
    parser.add_argument("--takeovers", type=int, default=os.environ.get("WEIR_TAKEOVERS"), help=count_help)
    parser.add_argument("--mirror", choices=("s3", "folder"), default=mirror)
    parser.add_argument("--workers", type=int, default=workers)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    weir = os.path.abspath(given.weir)
    names = [f"worker{number}" for number in range(given.workers)]
    in_bucket = given.mirror == "s3"
    network = None
    if in_bucket:
        fetch_minio()
    if in_bucket or names:
        enter_private_namespaces()
        network = Network([*COORDINATORS, *names], ["database", *(["store"] if in_bucket else [])])

    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="weir-takeovers-")))
        server = start_database(network, cleanup)
        environment = dict(os.environ)
        if network and in_bucket:
            environment = cleanup.enter_context(minio(network.hosts["store"]))
        setting = f"SET checkpoint.mirror = '{'s3://weir/shop' if in_bucket else 'mirror'}';"
        site = Site(Job(folder / "struck", server, setting), Shop(folder, given.seed), network)
        try:
            site.start(weir, names, environment, cleanup)
            play(site, given.takeovers, random.Random(given.seed))
            compare(site, weir, Job(folder / "undisturbed", server))
        except BaseException:
            for node in site.coordinators + site.workers:
                print(f"== {node.name}\n{node.log.read_text()}", file=sys.stderr)
            raise
