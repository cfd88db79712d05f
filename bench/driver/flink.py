"""Installs Apache Flink 2.1.0 into the cache, and runs the jobs in flink/ on it. It needs JDK 17.

FLINK_LIB   a folder of Flink's jars, to use instead of installing them with micromamba
FLINK_OPTS  options that override those below, as "key=value key=value"; "key=" unsets one
JVM_OPTS    replaces the heap and collector flags
"""

import hashlib
import os
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from . import process
from .bench import CACHE, ROOT, Bench, Command, Failure, Usage
from .bench import installed, output_of, say, scratch_folder
from .data import Dataset
from .race import Contender

VERSION = "2.1.0"
MAIN_JAR = f"flink-dist-{VERSION}.jar"


@dataclass(frozen=True)
class Flink:
    class_path: str

    def run(self, main_class: str, arguments: list[str], folder: Path) -> Usage:
        """`arguments` are the class's own three, then any options."""
        jvm = os.environ.get("JVM_OPTS", "-Xms8g -Xmx8g -XX:+UseParallelGC").split()
        options = [
            "state.backend.type=hashmap",
            f"parallelism.default={len(os.sched_getaffinity(0))}",
            "execution.checkpointing.interval=1s",
            f"execution.checkpointing.dir=file://{folder}/checkpoints",
            *arguments[3:],
            *os.environ.get("FLINK_OPTS", "").split(),
        ]
        java: Command = ["java", *jvm, f"-Djava.io.tmpdir={folder}", "-cp", self.class_path]
        return process.run([*java, main_class, *arguments[:3], *options], folder)

    def run_sql(self, text: str, folder: Path) -> float:
        """The seconds that the last statement takes once it is planned."""
        (folder / "flink.sql").write_text(text)
        jvm = os.environ.get("JVM_OPTS", "-Xms10g -Xmx10g -XX:+UseParallelGC").split()
        java: Command = ["java", *jvm, f"-Djava.io.tmpdir={folder}", "-cp", self.class_path]
        printed = output_of([*java, "FlinkSql", folder / "flink.sql", folder / "checkpoints"])
        return float(printed.splitlines()[-1])


def find_or_install_jars() -> Path:
    folder = os.environ.get("FLINK_LIB")
    if not folder:
        return installed("flink", f"apache-flink-libraries={VERSION}", MAIN_JAR).parent
    for jar in Path(folder).resolve().rglob(MAIN_JAR):
        return jar.parent
    raise Failure(f"there is no {MAIN_JAR} in {folder}")


def compile_jobs(jars: Path) -> Path:
    sources = sorted((ROOT / "bench/flink").glob("*.java"))
    version = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
    classes = CACHE / f"flink-jobs-{version[:16]}"
    if not classes.exists():
        with scratch_folder() as scratch:
            output_of(["javac", "-proc:none", "-cp", f"{jars}/*", "-d", scratch / "new", *sources])
            (scratch / "new").rename(classes)
    return classes


@cache
def set_up() -> Flink | None:
    try:
        if not shutil.which("javac"):
            raise Failure("it needs a JDK, such as Debian's openjdk-17-jdk-headless")
        jars = find_or_install_jars()
    except Failure as reason:
        say(f"going on without Flink: {reason}")
        return None
    return Flink(f"{compile_jobs(jars)}:{jars}/*")


def available(bench: Bench) -> Flink | None:
    return set_up() if bench.wants_flink else None


def contenders(bench: Bench, job: str, data: Dataset) -> list[Contender]:
    """One of FlinkPeer's jobs, or nothing where Flink is not wanted or cannot be had."""
    flink = available(bench)
    if flink is None:
        return []

    def run(folder: Path) -> Usage:
        assert flink is not None
        return flink.run("FlinkPeer", [job, str(folder), str(folder / "out")], folder)

    return [Contender(f"Flink {job}", data, run, writes_header=False)]
