"""Makes the archives in stored/: each is a job's folder, as a released weir left it half-way.

usage: PYTHONPATH=examples/pipeline python3 store.py WEIR FOLDER [NAME...]
"""

import os
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import jobs
import servers


def interrupt(weir: str, folder: Path, seconds: float, how: signal.Signals) -> None:
    with subprocess.Popen([weir, "run", "job.toml", "--parallelism", "2"], cwd=folder) as run:
        time.sleep(seconds)
        assert run.poll() is None, "the job has ended by itself"
        run.send_signal(how)


def run_half(weir: str, name: str, folder: Path) -> None:
    job = jobs.STORED[name]

    def write(settings: str, source_keys: str = "", sink_keys: str = "") -> None:
        (folder / "job.toml").write_text(job.text(f"{settings}\n{jobs.EXTRAS.get(name, '')}", source_keys, sink_keys))

    if job.additions:
        write("")
        subprocess.run([weir, "run", "job.toml", "--once", "--parallelism", "2"], cwd=folder, check=True)
    elif name.endswith("_in_flight"):
        write('checkpoint = { every = "300ms", mode = "unaligned" }', sink_keys=", rate = 10")
        interrupt(weir, folder, 3, signal.SIGKILL)
    elif name == "postgres":
        # The tables reject every row, so all of them stay in the first checkpoint.
        write('checkpoint.every = "2s"', ", rate = 50")
        with servers.postgres() as server:
            os.environ["DATABASE_URL"] = server + "/postgres"
            servers.sql(server + "/postgres", jobs.table_definitions("CHECK (false)"))
            assert subprocess.run([weir, "run", "job.toml", "--parallelism", "2"], cwd=folder).returncode == 1
    elif name == "spilled":
        write('memory = "64KiB"\ncheckpoint.every = "300ms"', ", rate = 200")
        interrupt(weir, folder, 2.5, signal.SIGTERM)
    else:
        # With `roll`, a crash leaves rows that are staged but not published.
        write('checkpoint.every = "300ms"', ", rate = 60", ', roll = "10m"' * (name == "events"))
        interrupt(weir, folder, 2.2, signal.SIGKILL)


def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return entry


def main(weir: str, destination: str, *names: str) -> None:
    for name in names or jobs.STORED:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            for file, text in jobs.STORED[name].inputs.items():
                (folder / file).write_text(text)
            run_half(os.path.abspath(weir), name, folder)
            (folder / "job.state/lock.mdb").unlink()
            with tarfile.open(Path(destination) / f"{name}.tar.xz", "w:xz") as archive:
                for kept in ("out", "mirror" if name == "mirror" else "job.state"):
                    archive.add(folder / kept, kept, filter=anonymous)


if __name__ == "__main__":
    main(*sys.argv[1:])
