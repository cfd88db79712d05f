"""A real Kafka broker and a real Debezium on loopback, with Kafka's Java client to write and read.

The Java side is in tests/systems/java. Maven fetches its jars on first use.
"""

import base64
import fcntl
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT / "tests/systems/java"
BUILT = ROOT / "build/systems"

# Names the folder of a broker that is already running, which is then shared.
SHARED = "WEIR_TEST_BROKER"

# These JVMs live briefly and share two cores, so a quick start counts for more than top speed.
JAVA = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx512m", "-XX:-UsePerfData"]
JAVA += ["-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]

SETTINGS = """
process.roles=broker,controller
node.id=1
log.dirs={folder}/data
listeners=PLAINTEXT://{plain},SASL_SSL://{secure},CONTROLLER://{controller}
controller.listener.names=CONTROLLER
controller.quorum.voters=1@{controller}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
inter.broker.listener.name=PLAINTEXT
broker.session.timeout.ms=6000
broker.heartbeat.interval.ms=500

ssl.keystore.type=PEM
ssl.keystore.location={folder}/keystore.pem
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256
listener.name.sasl_ssl.plain.sasl.jaas.config={login}.plain.PlainLoginModule required user_weir="{password}";
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config={login}.scram.ScramLoginModule required;
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
allow.everyone.if.no.acl.found=true
super.users=User:ANONYMOUS

offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
num.network.threads=1
num.io.threads=4
log.index.size.max.bytes=65536
log.cleaner.dedupe.buffer.size=8388608

# What takes minutes by default happens within a second.
log.cleaner.backoff.ms=300
log.retention.check.interval.ms=300
log.initial.task.delay.ms=300
transaction.abort.timed.out.transaction.cleanup.interval.ms=300
"""


class Record(NamedTuple):
    partition: int
    offset: int
    time_ms: int
    key: bytes | None
    value: bytes | None


def _encoded(part: object) -> str | None:
    if part is None:
        return None
    if not isinstance(part, bytes):
        part = (part if isinstance(part, str) else json.dumps(part)).encode()
    return base64.b64encode(part).decode()


def _decoded(part: str | None) -> bytes | None:
    return None if part is None else base64.b64decode(part)


class Broker:
    """`address` is plain. `secure_address` wants TLS by `certificate`, and `weir` with `password`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.certificate = folder / "certificate.pem"
        facts: dict[str, str] = json.loads((folder / "facts.json").read_text())
        self.address, self.secure_address = facts["plain"], facts["secure"]
        self.password = facts["password"]

    def _ask(self, request: str, **arguments: object) -> Any:
        with socket.socket(socket.AF_UNIX) as agent:
            agent.settimeout(240)
            agent.connect(str(self.folder / "agent"))
            agent.sendall(json.dumps({"do": request, **arguments}).encode() + b"\n")
            with agent.makefile("rb") as replies:
                reply = json.load(replies)
        if "error" in reply:
            raise RuntimeError(f"{request}: {reply['error']}")
        return reply["result"]

    def create(self, topic: str, partitions: int = 1, settings: Mapping[str, object] | None = None) -> None:
        self._ask("create", topic=topic, partitions=partitions, settings=settings)

    def new_topic(self, stem: str, partitions: int = 1, settings: Mapping[str, object] | None = None) -> str:
        """Creates a topic whose name no other user of this broker has."""
        topic = f"{stem}-{secrets.token_hex(4)}"
        self.create(topic, partitions, settings)
        return topic

    def delete(self, topic: str) -> None:
        self._ask("delete", topic=topic)

    def grow(self, topic: str, partitions: int) -> None:
        self._ask("grow", topic=topic, partitions=partitions)

    def configure(self, topic: str, settings: Mapping[str, object]) -> None:
        self._ask("configure", topic=topic, settings=settings)

    def deny(self, kind: str, name: str, right: str) -> None:
        """Takes one right to a TOPIC or a GROUP, such as WRITE, from the user `weir`."""
        self._ask("deny", kind=kind, name=name, right=right)

    def allow_scram(self) -> None:
        """Lets `weir` log in by SCRAM-SHA-256, and not only by PLAIN."""
        self._ask("scram", password=self.password)

    def topics(self) -> list[str]:
        return list(self._ask("topics"))

    def offsets(self, topic: str) -> list[tuple[int, int]]:
        """Each partition's first offset and its end, open transactions included."""
        return [(first, end) for first, end in self._ask("offsets", topic=topic)]

    def group_offsets(self, group: str, topic: str) -> list[int]:
        return list(self._ask("group", name=group, topic=topic))

    def send(
        self,
        topic: str,
        records: Iterable[tuple[object, object]],
        partition: int | None = None,
        time_ms: int | None = None,
        transaction: str = "",
    ) -> None:
        """Keys and values are bytes, text, None, or else written as JSON. See also `end`."""
        encoded = [(partition, time_ms, _encoded(key), _encoded(value)) for key, value in records]
        self._ask("send", topic=topic, records=encoded, name=transaction)

    def end(self, transaction: str, commit: bool) -> None:
        self._ask("end", name=transaction, commit=commit)

    def read(self, topic: str, committed: bool = True) -> list[Record]:
        """What the Java consumer finds there now, by partition and offset."""
        found = self._ask("read", topic=topic, committed=committed)
        return sorted(Record(part, at, ms, _decoded(key), _decoded(value)) for part, at, ms, key, value in found)

    def rows(self, topic: str) -> list[Any]:
        """The committed values, read as JSON."""
        return [json.loads(each.value) for each in self.read(topic) if each.value is not None]

    def kill(self, wipe: bool = False) -> None:
        """kill -9. After `wipe`, what starts is another cluster."""
        self._ask("wipe" if wipe else "kill")

    def start(self) -> None:
        self._ask("start")
        self.topics()

    @contextmanager
    def debezium(self, url: str, prefix: str, settings: Mapping[str, object] | None = None) -> Iterator[None]:
        """Captures a database with wal_level=logical into the topics PREFIX.SCHEMA.TABLE.

        All that matters to the events is at Debezium's default, unless `settings` say otherwise.
        `prefix` also names the slot. A second use of it goes on where the first ended.
        """
        database = urlsplit(url)
        defaults: dict[str, object] = {
            "name": prefix,
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "plugin.name": "pgoutput",
            "topic.prefix": prefix,
            "slot.name": prefix,
            "publication.name": prefix,
            "database.hostname": database.hostname,
            "database.port": database.port,
            "database.user": database.username,
            "database.password": os.environ["PGPASSWORD"],
            "database.dbname": database.path[1:],
            "offset.storage.file.filename": str(self.folder / f"{prefix}.offsets"),
            "offset.flush.interval.ms": 1000,
            "poll.interval.ms": 50,
        }
        self._ask("capture", name=prefix, settings={**defaults, **(settings or {})})
        try:
            while not self._ask("streaming", name=prefix):
                time.sleep(0.2)
            yield
        finally:
            self._ask("release", name=prefix)


def class_path() -> str:
    """Fetches the jars and compiles tests/systems/java, if those have changed."""
    jars, classes = BUILT / "jars", BUILT / "classes"
    path = f"{classes}:{jars}/*"

    def make(folder: Path, sources: list[Path], command: list[str]) -> None:
        made_from = folder / "made_from"
        text = "".join(each.read_text() for each in sources)
        if made_from.exists() and made_from.read_text() == text:
            return
        print(f"making {folder}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        subprocess.run(command, stdout=sys.stderr, check=True)
        made_from.write_text(text)

    BUILT.mkdir(parents=True, exist_ok=True)
    with open(BUILT / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        pom, java = SOURCES / "pom.xml", sorted(SOURCES.glob("*.java"))
        copy = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
        make(jars, [pom], ["mvn", "-q", "-B", "-f", str(pom), copy, f"-DoutputDirectory={jars}"])
        javac = ["javac", "-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", path, "-d", str(classes)]
        make(classes, [pom, *java], [*javac, *map(str, java)])
    return path


def _prepare(folder: Path) -> str:
    """Writes the broker's settings, and returns its address."""
    with ExitStack() as held:
        probes = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
        addresses = [f"127.0.0.1:{each.getsockname()[1]}" for each in probes]
    facts = dict(zip(("plain", "secure", "controller"), addresses), password=secrets.token_hex(8))
    (folder / "facts.json").write_text(json.dumps(facts))
    settings = SETTINGS.format(folder=folder, login="org.apache.kafka.common.security", **facts)
    (folder / "server.properties").write_text(settings)
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -out certificate.pem"
    names = "-subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1,DNS:localhost"
    key = subprocess.run(["openssl", *request.split(), *names.split()], cwd=folder, capture_output=True, check=True)
    (folder / "keystore.pem").write_bytes(key.stdout + (folder / "certificate.pem").read_bytes())
    return facts["plain"]


@contextmanager
def kafka_broker() -> Iterator[Broker]:
    """Starts a broker, unless this process was started by one that shares its own."""
    if SHARED in os.environ:
        yield Broker(Path(os.environ[SHARED]))
        return
    java = [*JAVA, "-cp", class_path()]
    with tempfile.TemporaryDirectory(prefix="weir-kafka-") as name, open(f"{name}/agent.log", "w") as log:
        server = ["setpriv", "--pdeathsig", "KILL", *java, "kafka.Kafka", f"{name}/server.properties"]
        command = [*java, "Agent", name, _prepare(Path(name)), *server]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log) as agent:
            broker = Broker(Path(name))
            try:
                if not (agent.stdout and agent.stdout.readline()):
                    raise RuntimeError("the broker's agent did not start")
                broker.topics()
            except (OSError, RuntimeError):
                for each in sorted(Path(name).glob("*.log")):
                    print(each.read_text()[-4000:], file=sys.stderr)
                raise
            yield broker
