"""Runs the scripts test_*.py of this folder against real systems, with one Kafka broker for all.

Each script gets the weir command as its argument, and exits with 0 if all is well. Of what it
prints then, only lines that start with "skipped: " or "figure: " are shown.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

from broker import SHARED, kafka_broker

# These kill the broker, so they run by themselves, at the end.
ALONE = {"test_kafka_outages"}
WITHOUT_BROKER = ("test_partitions", "test_s3_", "test_takeover_")
AT_ONCE = 3
LIMIT_SECONDS = 600


def passes(script: Path, weir: str) -> bool:
    began = time.monotonic()
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        command = [sys.executable, "-B", "-u", str(script), weir]
        with subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True) as child:
            with suppress(subprocess.TimeoutExpired):
                child.wait(LIMIT_SECONDS)
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
        log.seek(0)
        said = log.read()
    verdict = "passed" if child.returncode == 0 else f"FAILED\n{said}"
    if child.returncode == 0:
        verdict = "".join(re.findall(r"^skipped: .*", said, re.MULTILINE)) or verdict
        verdict += "".join(f"\n    {line}" for line in re.findall(r"^figure: (.*)", said, re.MULTILINE))
    print(f"{script.stem:32} {time.monotonic() - began:4.0f} s  {verdict}", flush=True)
    return child.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weir", help="the weir command")
    parser.add_argument("words", nargs="*", help="run only the scripts with one of these in their name")
    arguments = parser.parse_args()
    weir = os.path.abspath(arguments.weir)
    scripts = sorted(Path(__file__).parent.glob("test_*.py"))
    scripts = [each for each in scripts if any(word in each.stem for word in arguments.words or [""])]
    if not scripts:
        parser.error("no script has such a name")

    with ExitStack() as servers:
        if not all(each.stem.startswith(WITHOUT_BROKER) for each in scripts):
            os.environ[SHARED] = str(servers.enter_context(kafka_broker()).folder)
        with ThreadPoolExecutor(AT_ONCE) as pool:
            together = [each for each in scripts if each.stem not in ALONE]
            results = list(pool.map(lambda each: passes(each, weir), together))
        results += [passes(each, weir) for each in scripts if each.stem in ALONE]
    print(f"{sum(results)} of {len(results)} passed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
