"""Headless Chromium, driven through its DevTools pipe."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

FLAGS = (
    "--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run --disable-sync "
    "--disable-background-networking --disable-component-update --window-size=1280,800"
)


class Browser:
    """One tab. It keeps what its pages log or throw, and the addresses that they ask for."""

    def __init__(self) -> None:
        program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
        if not program:
            raise RuntimeError("Chromium is not on PATH; run `make setup`")
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        flags = [*FLAGS.split(), f"--user-data-dir={self.profile.name}"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        # Its pipe is descriptors 3 and 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", program, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.errors: list[Any] = []
        self.requests: list[str] = []
        self.unread = b""
        self.session: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Log", "Network", "Page", "Runtime"):
            self.call(f"{domain}.enable")

    def close(self) -> None:
        self.session = {}
        self.send("Browser.close")
        self.process.communicate()
        self.profile.cleanup()

    def send(self, method: str, **parameters: object) -> None:
        assert self.process.stdin
        message = {"id": 1, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()

    def receive(self) -> dict[str, Any]:
        assert self.process.stdout
        while b"\0" not in self.unread:
            if not (more := os.read(self.process.stdout.fileno(), 1 << 20)):
                raise RuntimeError("Chromium has ended")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message: dict[str, Any] = json.loads(text)
        method = message.get("method")
        if method in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"):
            self.errors.append(message["params"])
        if method == "Network.requestWillBeSent":
            self.requests.append(message["params"]["request"]["url"])
        return message

    def call(self, method: str, **parameters: object) -> dict[str, Any]:
        self.send(method, **parameters)
        while "id" not in (message := self.receive()):
            pass
        result: dict[str, Any] = message["result"]
        return result

    def open(self, page: Path) -> None:
        self.send("Page.navigate", url=page.as_uri())
        while self.receive().get("method") != "Page.loadEventFired":
            pass

    def evaluate(self, script: str) -> object:
        reply = self.call(
            "Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True
        )
        if "exceptionDetails" in reply:
            raise RuntimeError(reply["exceptionDetails"])
        return reply["result"].get("value")

    def show(self, address: str) -> str:
        """Goes to a view, such as "Code/1", and returns its text."""
        return str(
            self.evaluate(
                f"location.hash = {json.dumps(address)};"
                "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
                ".then(() => document.querySelector('main').innerText)"
            )
        )
