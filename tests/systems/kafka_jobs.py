"""What the Kafka tests share: runs of weir, a job that copies a topic, and the running of cases."""

import shutil
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from broker import Broker, kafka_broker
from kafka_proxy import Proxy, Request, Trap

PATIENCE_SECONDS = 120

# The cleaner takes whatever is not in the newest segment, and segments last a moment.
EAGER_COMPACTION = {
    "cleanup.policy": "compact",
    "segment.ms": 100,
    "min.cleanable.dirty.ratio": 0,
    "max.compaction.lag.ms": 200,
}


def wait_until(holds: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    pause = 0.02
    while not holds():
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.5)


class Run:
    def __init__(self, command: Sequence[str], log: Path) -> None:
        self._log = log
        with open(log, "w") as to:
            self.process = subprocess.Popen(command, cwd=log.parent, stdout=to, stderr=to)

    def said(self) -> str:
        return self._log.read_text(errors="replace")

    def until(self, holds: Callable[[], object], what: str) -> None:
        def look() -> object:
            assert self.process.poll() is None, f"weir ended while waiting for {what}"
            return holds()

        wait_until(look, what)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def succeeds(self) -> str:
        assert self.process.wait(PATIENCE_SECONDS) == 0, self.said()
        return self.said()

    def stop(self) -> str:
        self.process.send_signal(signal.SIGTERM)
        return self.succeeds()

    def fails(self, *words: str) -> str:
        assert self.process.wait(PATIENCE_SECONDS) > 0, self.said()
        assert all(word in self.said() for word in words), self.said()
        return self.said()


class Case:
    """A folder for jobs, and the runs that are started there."""

    def __init__(self, broker: Broker, folder: Path, mirrored: bool) -> None:
        self.broker, self.folder, self.mirrored = broker, folder, mirrored
        self.runs: list[Run] = []

    def at(self, topic: str, more: str = "", address: str = "") -> str:
        """The key `kafka` of a source, sink or mirror."""
        keys = f'brokers = "{address or self.broker.address}", topic = "{topic}"'
        return f"kafka = {{ {keys}{', ' if more else ''}{more} }}"

    def start(self, job: str, *flags: str, name: str = "job", command: str = "run") -> Run:
        file = f"{name}.sql" if job.lstrip().startswith("CREATE") else f"{name}.toml"
        (self.folder / file).write_text(job)
        self.runs.append(Run([sys.argv[1], command, file, *flags], self.folder / f"{len(self.runs)}.log"))
        return self.runs[-1]


class Copy:
    """Copies numbered rows from a topic to another, through a proxy. With a mirror, each crash
    also takes its state folder."""

    def __init__(self, case: Case, rows: int, properties: str = "") -> None:
        self._case, self._broker, self._properties = case, case.broker, properties
        self.proxy = Proxy(case.broker.address)
        self.input, self.output = (case.broker.new_topic(stem, 2) for stem in ("in", "out"))
        self.mirror = case.broker.new_topic("mirror", 1, EAGER_COMPACTION) if case.mirrored else ""
        self.expected: list[int] = []
        self.feed(rows)

    @property
    def transactions(self) -> str:
        """A part of the transactional id that the case is about."""
        return "weir-mirror-" if self.mirror else "weir-out-"

    def feed(self, rows: int, partition: int | None = None, transaction: str = "") -> None:
        numbers = range(len(self.expected), len(self.expected) + rows)
        self._broker.send(self.input, [(n, {"n": n}) for n in numbers], partition, transaction=transaction)
        self.expected += numbers

    def start(self, *flags: str, rate: int = 0, every: str = "100ms", name: str = "job") -> Run:
        def at(topic: str, more: str) -> str:
            return self._case.at(topic, more, self.proxy.address)

        properties = f"properties = {{ {self._properties} }}"
        job = f"""
            checkpoint.every = "{every}"
            {f"checkpoint.mirror.{at(self.mirror, properties)}" if self.mirror else ""}
            [source.in]
            {at(self.input, "discover_every = '200ms'")}
            columns = ["n"]
            {f"rate = {rate}" if rate else ""}
            [sink.out]
            from = "in"
            {at(self.output, f"key = 'n', {properties}")}"""
        return self._case.start(job, *flags, name=name)

    def crash(self, run: Run) -> None:
        run.kill()
        if self.mirror:
            shutil.rmtree(self._case.folder / "job.state")

    def crash_at(self, step: Request, word: str, answered: bool, skip: int = 0, parallelism: int = 2) -> None:
        trap = Trap(self.proxy, step, word, answered, skip)
        run = self.start("--parallelism", str(parallelism), rate=200)
        run.until(trap.sprung.is_set, step.name)
        self.crash(run)
        trap.release(cut=True)

    def witnessed(self) -> list[int]:
        return [row["n"] for row in self._broker.rows(self.output)]

    def check(self, seen_earlier: Sequence[int] = ()) -> None:
        surplus = Counter([*seen_earlier, *self.witnessed()])
        surplus.subtract(self.expected)
        wrong = {number: count for number, count in surplus.items() if count}
        assert not wrong, f"{len(wrong)} rows did not arrive once: {list(wrong.items())[:10]}"

    def finish(self, name: str = "job") -> None:
        self.start("--once", name=name).succeeds()
        self.check()


def run_cases(plain: Sequence[Callable[[Case], None]], both: Sequence[Callable[[Case], None]] = ()) -> None:
    """Runs `both` also with a mirror. Further arguments of the script pick cases by name."""

    def passes(broker: Broker, test: Callable[[Case], None], mirrored: bool) -> bool:
        began = time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            case = Case(broker, Path(folder), mirrored)
            try:
                test(case)
                failure = ""
            except Exception:
                failure = traceback.format_exc() + "".join(run.said()[-2000:] for run in case.runs[-2:])
            for run in case.runs:
                run.kill()
        name = test.__name__ + (" (mirror)" if mirrored else "")
        print(f"{'FAILED' if failure else 'passed'} {time.monotonic() - began:3.0f} s {name}\n{failure}", end="")
        return not failure

    cases = [(test, mirrored) for test in both for mirrored in (True, False)] + [(test, False) for test in plain]
    cases = [each for each in cases if any(word in each[0].__name__ for word in sys.argv[2:] or [""])]
    with kafka_broker() as broker, ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda each: passes(broker, *each), cases))
    sys.exit(0 if results and all(results) else 1)
