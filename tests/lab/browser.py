"""Headless Chromium, driven over its DevTools pipe. It opens files, and can resolve no host."""

import base64
import fcntl
import json
import os
import select
import shutil
import signal
import tempfile
from pathlib import Path

DESKTOP, PHONE = (1280, 900), (375, 740)
_OFF_THE_NETWORK = (
    *("--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update"),
    *("--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"),
)
_PATIENCE = 180


def find_chromium():
    return shutil.which("chromium") or shutil.which("chromium-browser")


class Browser:
    def __enter__(self):
        self._profile = tempfile.mkdtemp(prefix="gridwarden-browser-")
        argv = [find_chromium(), "--headless", "--disable-gpu", "--remote-debugging-pipe", *_OFF_THE_NETWORK]
        argv += ["--disable-dev-shm-usage", f"--user-data-dir={self._profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
        (commands, self._out), (self._in, replies) = os.pipe(), os.pipe()
        # Chromium wants them as descriptors 3 and 4, so they are first moved clear of those.
        ends = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 10) for end in (commands, replies)]
        quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in (0, 1, 2)]
        piped = [(os.POSIX_SPAWN_DUP2, end, number) for number, end in enumerate(ends, 3)]
        self._pid = os.posix_spawn(argv[0], argv, os.environ, file_actions=quiet + piped, setpgroup=0)
        for end in (commands, replies, *ends):
            os.close(end)
        self._buffer, self._sent, self._session, self.events = bytearray(), 0, {}, []
        try:
            target = self.call("Target.createTarget", url="about:blank")
            self._session = self.call("Target.attachToTarget", **target, flatten=True)
            for domain in ("Page", "Network", "Log"):
                self.call(f"{domain}.enable")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_error):
        os.killpg(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)
        os.close(self._in)
        os.close(self._out)
        shutil.rmtree(self._profile, ignore_errors=True)

    def open(self, path, size=DESKTOP, scheme="light", media="screen"):
        self.call(
            "Emulation.setDeviceMetricsOverride", width=size[0], height=size[1], deviceScaleFactor=1, mobile=False
        )
        self.call(
            "Emulation.setEmulatedMedia", media=media, features=[{"name": "prefers-color-scheme", "value": scheme}]
        )
        self.events = []
        self.call("Page.navigate", url=Path(path).as_uri())
        while not self.seen("Page.loadEventFired"):
            self.events.append(self._receive())

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def each(self, selector, expression="it.innerText"):
        """The value of `expression` for each element `it` that is on view."""
        elements = f"[...document.querySelectorAll({json.dumps(selector)})].filter(it => it.checkVisibility())"
        return self.evaluate(f"{elements}.map(it => {expression})")

    def click(self, selector):
        self.evaluate(f"document.querySelector({json.dumps(selector)}).click()")

    def screenshot(self, path, top=0, most=6000):
        width, height = self.evaluate("[innerWidth, document.documentElement.scrollHeight]")
        clip = {"x": 0, "y": top, "width": width, "height": min(height - top, most), "scale": 1}
        image = self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        Path(path).write_bytes(base64.b64decode(image["data"]))

    def pdf(self):
        return base64.b64decode(self.call("Page.printToPDF")["data"])

    def call(self, method, **params):
        self._sent += 1
        os.write(
            self._out,
            json.dumps({"id": self._sent, "method": method, "params": params, **self._session}).encode() + b"\0",
        )
        while (message := self._receive()).get("id") != self._sent:
            self.events.append(message)
        assert "error" not in message, message
        return message["result"]

    def _receive(self):
        while b"\0" not in self._buffer:
            chunk = select.select([self._in], [], [], _PATIENCE)[0] and os.read(self._in, 2**20)
            assert chunk, "Chromium has ended, or does not answer"
            self._buffer += chunk
        message, _end, self._buffer = self._buffer.partition(b"\0")
        return json.loads(message)
