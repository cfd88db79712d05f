"""Runs pipeline.toml undisturbed, and again with kill -9s, and compares the rows that both leave."""

import argparse
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from broker import Broker, kafka_broker
from servers import postgres, sql
from shop import Shop

JOB = Path(__file__).with_name("pipeline.toml").read_text()
UNPACED_JOB = re.sub(r"(?m)^rate = .*\n", "", JOB)
TABLES = """CREATE TABLE billed (order_id bigint, customer int, plan text, cents int);
            CREATE TABLE customers (customer int PRIMARY KEY, plan text)"""
PATIENCE_SECONDS = 120


class Deployment:
    """The job with a state folder, a database and an output topic of its own."""

    def __init__(self, name: str, weir: str, folder: Path, server: str, broker: Broker) -> None:
        self._weir, self._broker, self._topic = weir, broker, broker.new_topic(name, 3)
        self._job = folder / f"{name}.toml"
        self._url = f"{server}/{name}"
        sql(f"{server}/postgres", f"CREATE DATABASE {name}")
        sql(self._url, TABLES)

    def _start(self, job: str, parallelism: int) -> "subprocess.Popen[bytes]":
        self._job.write_text(job)
        places = {"BROKERS": self._broker.address, "DATABASE_URL": self._url, "BILLED_TOPIC": self._topic}
        command = [self._weir, "run", str(self._job), "--parallelism", str(parallelism)]
        return subprocess.Popen(command, env=os.environ | places)

    def _billed_count(self) -> int:
        return int(sql(self._url, "SELECT count(*) FROM billed")[0])

    def run_and_kill(self, random_source: random.Random) -> int:
        """Most kills come just after a commit, and the rest during recovery."""
        before = self._billed_count()
        deadline = time.monotonic() + PATIENCE_SECONDS
        with self._start(JOB, random_source.randint(1, 3)) as job:
            try:
                if random_source.random() < 0.25:
                    time.sleep(random_source.uniform(0, 1.5))
                else:
                    while job.poll() is None and self._billed_count() == before:
                        if time.monotonic() > deadline:
                            sys.exit("the job has stopped making progress")
                        time.sleep(0.05)
                    time.sleep(random_source.uniform(0, 0.3))
                if job.poll() is not None:
                    sys.exit(f"the job ended with status {job.returncode} before it was killed")
            finally:
                job.kill()
        return self._billed_count()

    def run_to_end(self) -> dict[str, list[str]]:
        with self._start(UNPACED_JOB, 2) as job:
            if job.wait() != 0:
                sys.exit("the job failed")
        values = (row.values() for row in self._broker.rows(self._topic))
        return {
            "table billed": sql(self._url, "TABLE billed"),
            "table customers": sql(self._url, "TABLE customers"),
            "topic": [",".join("" if each is None else str(each) for each in row) for row in values],
        }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weir", help="the weir command")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    shop = Shop(arguments.seed)
    inputs = {"orders": 3, "payments": 2, "customers": 1}
    with (
        postgres() as server,
        kafka_broker() as broker,
        tempfile.TemporaryDirectory() as folder,
    ):
        for topic, partitions in inputs.items():
            broker.create(topic, partitions)
            broker.send(topic, shop.records(topic))
        places = (arguments.weir, Path(folder), server, broker)
        undisturbed = Deployment("undisturbed", *places).run_to_end()
        victim = Deployment("killed", *places)
        random_source = random.Random(arguments.seed)
        for kill in range(1, arguments.kills + 1):
            print(f"kill -9 number {kill}: {victim.run_and_kill(random_source):,} rows so far", flush=True)
        killed = victim.run_to_end()

    model = {"table billed": shop.billed, "table customers": shop.customers(), "topic": shop.billed}
    right = True
    for place, rows in model.items():
        same = sorted(killed[place]) == sorted(undisturbed[place]) == sorted(rows)
        right = right and same
        print(
            f"{place}: {len(killed[place]):,} rows after {arguments.kills} kills, "
            f"{len(undisturbed[place]):,} undisturbed, {len(rows):,} by the model: "
            + ("the same rows" if same else "THEY DIFFER")
        )
    return 0 if right else 1


if __name__ == "__main__":
    sys.exit(main())
