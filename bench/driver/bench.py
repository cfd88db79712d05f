"""What all suites share: the settings, the built programs, the cache and the raw measurements."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "weir-bench"
MIB = 1 << 20

Command = list[str | Path]


class Failure(Exception):
    """A program failed or gave a wrong result. It ends the suite; a missed goal does not."""


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def output_of(command: Command) -> str:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode != 0:
        raise Failure(f"{Path(command[0]).name} failed:\n{done.stderr[-2000:]}")
    return done.stdout


def installed(name: str, package: str, file: str) -> Path:
    """Finds a file of a conda-forge package, which is first installed in the cache if need be."""
    folder = CACHE / name
    if not any(folder.rglob(file)):
        if not shutil.which("micromamba"):
            raise Failure(f"installing {package} takes micromamba")
        say(f"installing {package} in {folder}")
        output_of(["micromamba", "create", "-q", "-y", "-p", folder, "-c", "conda-forge", package])
    return next(folder.rglob(file))


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A folder beside the data. /tmp may be in memory, where a checkpoint would cost nothing."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=CACHE) as folder:
        yield Path(folder)


@dataclass(frozen=True)
class Usage:
    """What one whole process took."""

    seconds: float
    cpu_seconds: float
    anonymous_mib: float


@dataclass
class Bench:
    runs: int
    scale: float
    wants_flink: bool

    # Every timed run, by workload and contender.
    records: dict[str, dict[str, list[Usage]]] = field(default_factory=dict)
    # Other raw measurements, for the JSON file.
    series: dict[str, object] = field(default_factory=dict)
    built: set[str] = field(default_factory=set)

    def scaled(self, amount: int) -> int:
        return max(1, round(amount * self.scale))

    def library(self, name: str) -> Path:
        """Builds one of the libraries in bench/preload/."""
        return self.program(name).with_suffix(".so")

    def program(self, name: str) -> Path:
        """Builds `weir` or one of the programs in bench/, unless that is done already."""
        target, path = (name, name) if name == "weir" else (f"bench_{name}", f"bench/{name}")
        if name not in self.built:
            say(f"building {target}")
            output_of([ROOT / "dev", "build", target])
            self.built.add(name)
        return ROOT / "build/release" / path
