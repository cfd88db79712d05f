"""Does what the tutorial says in an empty folder, and compares what it shows with what happens.

usage: run_tutorial.py PAGE WEIR

A block is a file if the paragraph before it says "Save this as `NAME`" or "Add this to `NAME`". In a
`console` block, `$ ` begins a command, `> ` goes on with it, and a line `...` matches any lines.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

BLOCK = re.compile(r"((?:^.+\n)*)\n```(\w+)\n((?s:.*?))^```$", re.MULTILINE)
FILE = re.compile(r"(Save this as|Add this to) `(.+?)`")
CHANGES = re.compile(r"(?:^[-+],.*\n)+", re.MULTILINE)
COMMAND = re.compile(r"^\$ (.*\n(?:> .*\n)*)((?:(?!\$ ).*\n)*)", re.MULTILINE)


def by_group(text: str) -> str:
    """Only within a group do a view's changes have an order. The group is the cell after the mark."""

    def ordered(run: re.Match[str]) -> str:
        return "".join(sorted(run[0].splitlines(True), key=lambda change: change.split(",")[1]))

    return CHANGES.sub(ordered, text)


def require_output(command: str, shown: str, folder: Path) -> None:
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
        check=False,
    )
    lines = by_group(shown).splitlines(True)
    pattern = "".join(r"(?:.*\n)*" if line == "...\n" else re.escape(line) for line in lines)
    if done.returncode != 0 or not re.fullmatch(pattern, by_group(done.stdout)):
        sys.exit(f"$ {command}ended with status {done.returncode} and printed:\n{done.stdout}\nThe tutorial has:\n{shown}")


def main(page: str, folder: Path) -> int:
    commands = 0
    for paragraph, language, text in BLOCK.findall(page):
        if language == "console":
            for command, shown in COMMAND.findall(text):
                require_output(command.replace("\n> ", "\n"), shown, folder)
                commands += 1
        elif named := FILE.search(paragraph):
            with (folder / named[2]).open("a") as file:
                file.write(text)
        else:
            sys.exit(f"this block is neither a file nor commands:\n{text}")
    print(f"{commands} commands were run")
    return 0 if 0 < commands == page.count("\n$ ") else 1


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    os.environ["PATH"] = f"{Path(sys.argv[2]).resolve().parent}:{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(sys.argv[1]).read_text(), Path(scratch)))
