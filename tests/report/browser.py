"""Drive a real Chromium through its debugging pipe. It can reach no network."""

import base64
import json
import shutil
import subprocess
from contextlib import contextmanager

import pytest

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
needs_browser = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
_FLAGS = (
    *("--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-dev-shm-usage"),
    "--no-sandbox",  # With it, Chromium does not start as root.
    *("--disable-background-networking", "--disable-component-update", "--no-first-run"),
    *("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"),
)


@contextmanager
def browser(profile):
    # Chromium reads from descriptor 3 and writes to 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", CHROMIUM, *_FLAGS]
    command.append(f"--user-data-dir={profile}")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Tab(process)
        finally:
            process.terminate()


class Tab:
    def __init__(self, process):
        self._process, self._unread, self._session, self.events = process, b"", {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        message = {"id": 1, "method": method, "params": params} | self._session
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        while "id" not in (answer := self._receive()):
            pass
        assert "result" in answer, answer
        return answer["result"]

    def open(self, path, width):
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        return self._load("Page.navigate", url=path.as_uri())

    def reload(self):
        return self._load("Page.reload")

    def _load(self, method, **params):
        self.events.clear()
        self.call(method, **params)
        while not self._seen("Page.loadEventFired"):
            self._receive()
        return self

    def value(self, expression):
        found = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in found, found
        return found["result"].get("value")

    def texts(self, selector):
        return self.value(f"[...document.querySelectorAll({selector!r})].map(x => x.innerText)")

    def click(self, selector):
        """With the mouse, so that a hidden or covered element fails."""
        x, y = self.value(
            f"{{ const it = document.querySelector({selector!r});"
            "it.scrollIntoView({block: 'center', inline: 'nearest'});"
            "const box = it.getBoundingClientRect(); [box.x + 5, box.y + 5] }"
        )
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def type(self, selector, text):
        self.click(selector)
        self.value("document.activeElement.select()")
        self.call("Input.insertText", text=text)

    def press(self, key):
        """Tab or Enter."""
        keys = {"key": key, "windowsVirtualKeyCode": {"Tab": 9, "Enter": 13}[key]}
        self.call("Input.dispatchKeyEvent", type="keyDown", text="\r" * (key == "Enter"), **keys)
        self.call("Input.dispatchKeyEvent", type="keyUp", **keys)

    def download(self, selector, folder):
        """Click, and return the file that the browser then saves."""
        self.call("Page.setDownloadBehavior", behavior="allow", downloadPath=str(folder))
        self.events.clear()
        self.click(selector)
        while not any(x["state"] != "inProgress" for x in self._seen("Page.downloadProgress")):
            self._receive()
        return folder / self._seen("Page.downloadWillBegin")[0]["suggestedFilename"]

    def choose(self, selector, option):
        self.value(
            f"{{ const it = document.querySelector({selector!r});"
            f"[...it.options].find(x => x.text === {option!r}).selected = true;"
            "['input', 'change'].forEach(x => it.dispatchEvent(new Event(x, {bubbles: true}))) }"
        )

    def picture(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    @property
    def faults(self):
        """Script errors, what the page's policy blocked, and requests for anything but itself."""
        urls = [x["request"]["url"] for x in self._seen("Network.requestWillBeSent")]
        others = [url for url in urls[1:] if not url.startswith("data:")]
        return self._seen("Runtime.exceptionThrown") + self._seen("Log.entryAdded") + others

    def _seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def _receive(self):
        while b"\0" not in self._unread:
            more = self._process.stdout.read1()
            assert more, "Chromium has ended."
            self._unread += more
        message, _, self._unread = self._unread.partition(b"\0")
        self.events.append(json.loads(message))
        return self.events[-1]
