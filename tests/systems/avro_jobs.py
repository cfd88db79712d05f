"""What the tests of Avro share: a broker, a registry and a folder for each case."""

import json
import os
import subprocess
import sys
import tempfile
import time
import unittest
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

from apache_avro import Schema
from broker import Broker, kafka_broker
from registry import schema_registry

PATIENCE_SECONDS = 120


def record(name: str, /, **fields: Schema) -> Schema:
    """A field is its type, or a pair of that and its other attributes."""
    pairs = {key: each if isinstance(each, tuple) else (each, {}) for key, each in fields.items()}
    listed = [{"name": key, "type": kind, **more} for key, (kind, more) in pairs.items()]
    return {"type": "record", "name": name, "fields": listed}


def logical(kind: str, meaning: str, /, **more: object) -> Schema:
    return {"type": kind, "logicalType": meaning, **more}


class AvroCase(unittest.TestCase):
    maxDiff = None
    broker: Broker

    @classmethod
    def setUpClass(cls) -> None:
        cls.broker = cls.enterClassContext(kafka_broker())

    def setUp(self) -> None:
        self.registry = self.enterContext(schema_registry())
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.topic = self.broker.new_topic("avro")
        self.values, self.keys = f"{self.topic}-value", f"{self.topic}-key"

    def send(self, schema: Schema, *data: object) -> None:
        self.broker.send(self.topic, [(None, each) for each in self.registry.framed(self.values, schema, *data)])

    def options(self, form: str = "avro") -> str:
        """Those of the topic, in a form that suits SQL and, with line ends for commas, TOML."""
        return (
            f"kafka.brokers = '{self.broker.address}', kafka.topic = '{self.topic}', "
            f"format = '{form}', registry.url = '{self.registry.url}'"
        )

    def copy_job(self, more: str = "", form: str = "avro", until: str = "kafka.until = 'end'") -> str:
        source = "\n".join([self.options(form).replace(", ", "\n"), until, more])
        return (
            f"[source.rows]\n{source}\n[sink.out]\nfrom = 'rows'\npath = 'out'\nformat = 'jsonl'\n"
            "[sink.bad]\nfrom = 'rows.bad'\npath = 'bad'\nformat = 'jsonl'\n"
        )

    def start(self, job: str, *words: str) -> "subprocess.Popen[str]":
        name = "job.sql" if "CREATE" in job else "job.toml"
        (self.folder / name).write_text(job)
        process = subprocess.Popen(
            [os.path.abspath(sys.argv[1]), *(words or ["run"]), name],
            cwd=self.folder,
            env={**os.environ, "no_proxy": "*"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def finish(self, process: "subprocess.Popen[str]", succeeds: bool = True) -> str:
        said = process.communicate(timeout=PATIENCE_SECONDS)[0]
        self.assertIn(process.returncode, [0] if succeeds else [1, 2], said)
        return said

    def weir(self, job: str, *words: str) -> str:
        return self.finish(self.start(job, *words))

    def refusal(self, job: str, *words: str) -> str:
        return self.finish(self.start(job, *words), succeeds=False)

    def rows(self, sink: str = "out") -> list[Any]:
        lines = [line for part in sorted((self.folder / sink).glob("part-*")) for line in part.open("rb").readlines()]
        return [json.loads(each, parse_float=Decimal) for each in lines]

    def wait_for(self, process: "subprocess.Popen[str]", condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            if process.poll() is not None or time.monotonic() > deadline:
                process.kill()
                self.fail(process.communicate()[0])
            time.sleep(0.1)

    def wait_until_turned_away(self, process: "subprocess.Popen[str]") -> None:
        for _ in range(4):
            self.wait_for(process, lambda: self.registry.turned_away.acquire(blocking=False))


def main() -> None:
    unittest.main(argv=[sys.argv[0], *sys.argv[2:]], warnings="ignore")
