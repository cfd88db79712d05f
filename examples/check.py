"""Runs a command in a copy of an example's folder, and checks what it writes.

usage: check.py FOLDER [--on-workers] COMMAND...

The result is the lines of standard output and of the files below out/, in any order, with a CSV
header counted once for each folder, and a CSV changelog as the rows that it leaves. It must equal FOLDER/expected.txt, or else what
FOLDER/expected.py prints when it is run in the copy afterwards. With --on-workers the command, which
must be a C++ job, coordinates two workers on loopback.
"""

import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any


def output_of(command: list[str], folder: Path) -> list[str]:
    done = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True)
    return done.stdout.splitlines()


def output_on_workers(command: list[str], folder: Path) -> list[str]:
    with ExitStack() as cleanup, tempfile.TemporaryFile("w+") as output:

        def start(*arguments: str, **streams: Any) -> subprocess.Popen[str]:
            process = subprocess.Popen([*command, *arguments], cwd=folder, text=True, **streams)
            cleanup.enter_context(process)
            cleanup.callback(process.kill)
            return process

        flags = ["--listen", "127.0.0.1:0", "--workers", "2"]
        processes = [start("run", *flags, stdout=output, stderr=subprocess.PIPE)]
        for line in processes[0].stderr or []:
            sys.stderr.write(line)
            if line.startswith("Listening for workers on "):
                processes += [start("worker", "--join", line.split()[-1]) for _ in range(2)]
        for process in processes:
            if process.wait() != 0:
                raise subprocess.CalledProcessError(process.returncode, process.args)
        output.seek(0)
        lines = output.read().splitlines()
    return lines


def written_lines(folder: Path) -> list[str]:
    lines: Counter[str] = Counter()
    headers: set[tuple[Path, str]] = set()
    for path in folder.glob("out/**/[!.]*"):
        rows = path.read_text().splitlines() if path.is_file() else []
        if rows and path.suffix == ".csv":
            header = rows.pop(0)
            headers.add((path.parent, header.removeprefix("_op,")))
            if header.startswith("_op,"):
                lines.subtract(row[2:] for row in rows if row.startswith("-"))
                rows = [row[2:] for row in rows if row.startswith("+")]
        lines.update(rows)
    never_added = [f"-,{row}" for row in (-lines).elements()]
    return [*lines.elements(), *never_added] + [header for _, header in headers]


def expected_lines(folder: Path) -> list[str]:
    if (folder / "expected.txt").exists():
        return (folder / "expected.txt").read_text().splitlines()
    return output_of([sys.executable, "expected.py"], folder)


def main(example: str, command: list[str]) -> int:
    run = output_of
    if command[0] == "--on-workers":
        run, command = output_on_workers, command[1:]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / Path(example).name
        shutil.copytree(example, folder, ignore=shutil.ignore_patterns("out", "*.state"))
        actual = Counter(run(command, folder) + written_lines(folder))
        expected = Counter(expected_lines(folder))
    for what, lines in ("missing", expected - actual), ("unexpected", actual - expected):
        if lines:
            print(f"{lines.total()} lines are {what}, such as:", *sorted(lines)[:10], sep="\n  ")
    print(f"{expected.total()} lines were expected")
    return 0 if expected and actual == expected else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]) if len(sys.argv) > 2 else __doc__)
