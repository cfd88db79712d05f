"""What one situation has: a folder, weir's processes, and tabs on their dashboards."""

import os
import re
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from browser import PATIENCE, Browser, Tab

Value = TypeVar("Value")

# Only the tab in front is drawn.
camera = threading.Lock()


class Dashboard(Tab):
    def causes(self) -> list[str]:
        found: list[str] = self.evaluate("[...document.querySelectorAll('#diagnoses li')].map((each) => each.dataset.cause)")
        return found

    def says(self, cause: str) -> str:
        return self.text(f"#diagnoses [data-cause={cause}]")

    def record_causes(self) -> None:
        """From now on notes every banner that is shown, however briefly."""
        self.evaluate("""{
            window.banners = [];
            const note = () => banners.push([...diagnoses.children].map((each) => each.dataset.cause).join(" "));
            new MutationObserver(note).observe(diagnoses, { subtree: true, childList: true, attributes: true });
            note();
        }""")

    def recorded_causes(self) -> set[str]:
        return set(self.evaluate("banners"))

    def node(self, name: str) -> str:
        return next((text for text in self.texts(".node") if text.split("\n")[0] == name), "")

    def rate_of(self, name: str) -> float:
        found = re.search(r"([\d.]+)([kM]?) rows/s", self.node(name))
        return float(found[1]) * {"": 1, "k": 1e3, "M": 1e6}[found[2]] if found else -1

    def busy_percent(self, name: str) -> int:
        row = next(text for text in self.texts("#stages tbody tr") if text.split()[0] == name)
        return int(re.findall(r"(\d+)%", row)[0])


class Job:
    def __init__(self, process: "subprocess.Popen[bytes]", log: Path) -> None:
        self.process = process
        self.log = log
        self.address = ""

    def said(self, pattern: str) -> str:
        found = re.search(pattern, self.log.read_text())
        return found[1] if found else ""


class Scene:
    def __init__(self, weir: str, folder: Path, browser: Browser, pictures: Path | None) -> None:
        folder.mkdir()
        self.folder = folder
        self.environment = {name: value for name, value in os.environ.items() if name != "WEIR_HTTP_TOKEN"}
        self._weir = weir
        self._browser = browser
        self._pictures = pictures
        self._jobs: list[Job] = []
        self._tabs: list[Dashboard] = []

    def append(self, name: str, text: str) -> None:
        with open(self.folder / name, "a", encoding="utf-8") as file:
            file.write(text)

    def wait(self, what: str, condition: Callable[[], Value]) -> Value:
        deadline = time.monotonic() + PATIENCE
        while not (value := condition()):
            assert time.monotonic() < deadline, f"waited in vain for {what}"
            time.sleep(0.3)
        return value

    def start(self, *words: str) -> Job:
        log = self.folder / f"{len(self._jobs)}.log"
        with open(log, "wb") as errors:
            process = subprocess.Popen(
                [self._weir, *words], cwd=self.folder, env=self.environment,
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, bufsize=0,
            )
        self._jobs.append(Job(process, log))
        return self._jobs[-1]

    def run(self, text: str, *flags: str, name: str = "job.toml") -> Job:
        self.append(name, text)
        job = self.start("run", name, "--http", "127.0.0.1:0", "--parallelism", "2", *flags)
        job.address = self.wait("the server", lambda: job.said(r"Dashboard at http://(\S+)/\n"))
        return job

    def open(self, address: str) -> Dashboard:
        page = Dashboard(self._browser, f"http://{address}/")
        self._tabs.append(page)
        page.resize(1280)

        def is_drawn() -> bool:
            # A browser that is starved of CPU sends its request after the server has given up on it.
            if page.failed_to_load():
                page.load()
            return bool(page.causes())

        self.wait("the page", is_drawn)
        return page

    def status(self, job: Job) -> str:
        """All that `weir status` prints."""
        done = subprocess.run(
            [self._weir, "status", job.address], env=self.environment, capture_output=True, text=True, timeout=PATIENCE
        )
        return done.stdout + done.stderr

    def resize(self, page: Dashboard, width: int) -> None:
        page.resize(width)
        self.wait("the new width", lambda: int(page.evaluate("innerWidth")) == width)
        page.evaluate("dispatchEvent(new Event('resize'))")  # A tab in the back gets it late.

    def photograph(self, page: Dashboard, label: str = "") -> None:
        if self._pictures is None:
            return
        with camera:
            for width, scheme in (390, "dark"), (1280, "light"):
                self.resize(page, width)
                page.photograph(self._pictures / f"{self.folder.name}{label}-{width}.png", scheme)

    def check_pages(self) -> None:
        thrown = [each for page in self._tabs for each in page.exceptions]
        assert not thrown, thrown[0]

    def evidence(self) -> str:
        pages = [page.text("body")[:3000] + "".join(page.exceptions[:1]) for page in self._tabs]
        return "\n".join(pages + [job.log.read_text() for job in self._jobs])

    def close(self) -> None:
        for job in self._jobs:
            job.process.kill()
            job.process.wait()
        for page in self._tabs:
            page.close()
