"""One headless Chromium, driven over its DevTools pipe. Each thread may have a tab of its own."""

import base64
import itertools
import json
import os
import queue
import shutil
import subprocess
import threading
from pathlib import Path
from typing import Any

PATIENCE = 90.0

# Stands for a site that has pointed its name at this machine.
FOREIGN_NAME = "rebound.test"


def find_chromium() -> str | None:
    """The headless shell is the same engine without the browser's own windows, and far cheaper."""
    return shutil.which("chromium-headless-shell") or shutil.which("chromium")


class Browser:
    def __init__(self, program: str, profile: Path) -> None:
        its_input, commands = os.pipe()
        answers, its_output = os.pipe()
        flags = [
            "--headless",
            "--remote-debugging-pipe",
            f"--user-data-dir={profile}",
            f"--host-resolver-rules=MAP {FOREIGN_NAME} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--no-proxy-server",
            "--no-first-run",
            "--disable-gpu",
            "--hide-scrollbars",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-extensions",
            "--disable-sync",
            "--renderer-process-limit=2",
        ]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")  # As root it does not start otherwise.
        # It wants the pipe on descriptors 3 and 4.
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", program, *flags],
            stdin=its_input,
            stdout=its_output,
            stderr=subprocess.DEVNULL,
        )
        os.close(its_input)
        os.close(its_output)
        self._commands = os.fdopen(commands, "wb")
        self._lock = threading.Lock()
        self._numbers = itertools.count(1)
        self._waiting: dict[int, queue.Queue[Any]] = {}
        self.exceptions: dict[str, list[str]] = {}
        threading.Thread(target=self._listen, args=(answers,), daemon=True).start()

    def _listen(self, answers: int) -> None:
        rest = b""
        while chunk := os.read(answers, 1 << 20):
            *whole, rest = (rest + chunk).split(b"\0")
            for message in map(json.loads, whole):
                if "id" in message:
                    self._waiting.pop(message["id"]).put(message)
                elif message["method"] == "Runtime.exceptionThrown":
                    self.exceptions[message["sessionId"]].append(json.dumps(message["params"]))

    def call(self, method: str, session: str = "", **params: Any) -> Any:
        reply: queue.Queue[Any] = queue.Queue()
        with self._lock:
            number = next(self._numbers)
            self._waiting[number] = reply
            message = {"id": number, "method": method, "params": params}
            if session:
                message["sessionId"] = session
            self._commands.write(json.dumps(message).encode() + b"\0")
            self._commands.flush()
        answer = reply.get(timeout=PATIENCE)
        assert "error" not in answer, f"{method}: {answer['error']}"
        return answer["result"]

    def close(self) -> None:
        self._commands.close()  # It ends when the pipe does.
        try:
            self._process.wait(PATIENCE)
        finally:
            self._process.kill()


class Tab:
    def __init__(self, browser: Browser, url: str) -> None:
        self._browser = browser
        self._target = browser.call("Target.createTarget", url="about:blank")["targetId"]
        self._session = browser.call("Target.attachToTarget", targetId=self._target, flatten=True)["sessionId"]
        self.exceptions = browser.exceptions.setdefault(self._session, [])
        self._call("Runtime.enable")
        self.url = url

    def load(self) -> None:
        self._call("Page.navigate", url=self.url)

    def failed_to_load(self) -> bool:
        return bool(self.evaluate(
            "location.protocol !== 'http:' || performance.getEntriesByType('resource').some((each) => each.responseStatus === 0)"
        ))

    def _call(self, method: str, **params: Any) -> Any:
        return self._browser.call(method, self._session, **params)

    def evaluate(self, expression: str) -> Any:
        answer = self._call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector: str) -> list[str]:
        """What a reader sees of each element that matches."""
        found: list[str] = self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})]"
            ".filter((each) => each.checkVisibility()).map((each) => each.innerText)"
        )
        return found

    def text(self, selector: str) -> str:
        return "\n".join(self.texts(selector))

    def focus(self, selector: str) -> None:
        self._call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.evaluate(f"document.querySelector({json.dumps(selector)}).focus()")

    def press(self, key: str) -> None:
        code = {"Tab": 9, "Enter": 13, "Escape": 27}.get(key, 0)
        text = "\r" if key == "Enter" else ""
        self._call("Input.dispatchKeyEvent", type="keyDown", key=key, windowsVirtualKeyCode=code, text=text)
        self._call("Input.dispatchKeyEvent", type="keyUp", key=key, windowsVirtualKeyCode=code)

    def type(self, text: str) -> None:
        self._call("Input.insertText", text=text)

    def resize(self, width: int) -> None:
        self._call("Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1, mobile=False)

    def photograph(self, path: Path, scheme: str) -> None:
        self._call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        size = self._call("Page.getLayoutMetrics")["cssContentSize"]
        shot = self._call("Page.captureScreenshot", captureBeyondViewport=True, clip={**size, "scale": 1})
        path.write_bytes(base64.b64decode(shot["data"]))

    def close(self) -> None:
        self._browser.call("Target.closeTarget", targetId=self._target)
