"""Puts real jobs into trouble, side by side, and reads their dashboards in one real browser."""

import argparse
import os
import sys
import tempfile
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from browser import Browser, find_chromium
from scene import Scene
from situations import NEEDS, SITUATIONS

SKIPPED = 77


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weir")
    parser.add_argument("--only", action="append", choices=list(SITUATIONS), help="run just this situation")
    parser.add_argument("--without", action="append", default=[], help="a component that the build lacks")
    parser.add_argument("--pictures", type=Path, help="save screenshots in this folder")
    arguments = parser.parse_args()
    chromium = find_chromium()
    if chromium is None:
        print("chromium is not on PATH")
        return 1 if "CI" in os.environ else SKIPPED
    if arguments.pictures:
        arguments.pictures.mkdir(parents=True, exist_ok=True)
    names = [name for name in arguments.only or SITUATIONS if NEEDS.get(name) not in arguments.without]

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        browser = Browser(chromium, Path(folder) / "profile")

        def passes(name: str) -> bool:
            scene = Scene(os.path.abspath(arguments.weir), Path(folder) / name, browser, arguments.pictures)
            began = time.monotonic()
            try:
                SITUATIONS[name](scene)
                scene.check_pages()
            except Exception:
                print(f"FAILED {name}\n{traceback.format_exc()}{scene.evidence()}\n", flush=True)
                return False
            finally:
                scene.close()
            print(f"passed {name} in {time.monotonic() - began:.0f} s", flush=True)
            return True

        try:
            browser.call("Browser.getVersion")
            with ThreadPoolExecutor(len(names)) as threads:
                return 0 if all(list(threads.map(passes, names))) else 1
        finally:
            browser.close()


if __name__ == "__main__":
    sys.exit(main())
