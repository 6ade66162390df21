"""Headless Chromium, through the WebDriver protocol."""

import base64
import json
import os
import re
import subprocess
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from tempfile import TemporaryDirectory

from support import BUILD, HANG_LIMIT, wait_until

ARGUMENTS = [
    "--headless",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-quic",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),  # it will not start as root otherwise
]
TAB, ENTER = "\ue004", "\ue007"  # WebDriver's codes for the keys


class Browser:
    def __init__(self, port, profile):
        self._port = port
        self._session = ""
        options = {
            "goog:chromeOptions": {"args": [*ARGUMENTS, f"--user-data-dir={profile}"]},
            "acceptInsecureCerts": True,  # those that the tests make
            "goog:loggingPrefs": {"browser": "ALL"},
        }
        self._session = "/" + self._call("", {"capabilities": {"alwaysMatch": options}})["sessionId"]

    def _call(self, path, body=None, method="POST"):
        with closing(HTTPConnection("127.0.0.1", self._port, timeout=HANG_LIMIT)) as driver:
            driver.request(
                method, f"/session{self._session}{path}", json.dumps(body or {}) if method == "POST" else None
            )
            response = driver.getresponse()
            value = json.load(response)["value"]
        assert response.status == 200, value
        return value

    def _element(self, selector):
        query = {"using": "css selector", "value": selector}
        [reference] = wait_until(lambda: self._call("/elements", query))[0].values()
        return f"/element/{reference}"

    def close(self):
        self._call("", method="DELETE")

    def open(self, url, width=1100, height=900, scheme="light"):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self._call("/goog/cdp/execute", {"cmd": "Emulation.setDeviceMetricsOverride", "params": metrics})
        media = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        self._call("/goog/cdp/execute", {"cmd": "Emulation.setEmulatedMedia", "params": media})
        self._call("/url", {"url": url})

    def evaluate(self, expression, *arguments):
        return self._call("/execute/sync", {"script": f"return {expression}", "args": arguments})

    def text(self, selector):
        return self.evaluate("document.querySelector(arguments[0])?.innerText ?? ''", selector)

    def await_text(self, selector, pattern):
        return wait_until(lambda: re.search(pattern, self.text(selector)))

    def click(self, selector):
        self._call(self._element(selector) + "/click")

    def type(self, selector, text):
        self._call(self._element(selector) + "/clear")
        self._call(self._element(selector) + "/value", {"text": text})

    def press(self, *keys):
        """Presses each key in turn, wherever the keyboard's focus is."""
        strokes = [{"type": stroke, "value": key} for key in keys for stroke in ("keyDown", "keyUp")]
        self._call("/actions", {"actions": [{"type": "key", "id": "keyboard", "actions": strokes}]})

    def complaints(self):
        """What the console has had since the last call: errors of scripts, of loading, and of the content policy."""
        return [entry["message"] for entry in self._call("/se/log", {"type": "browser"})]

    def photograph(self, name):
        path = BUILD / "screenshots" / f"{name}-{os.environ.get('DUNLIN_POLLER', 'auto')}.png"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(base64.b64decode(self._call("/screenshot", method="GET")))


@contextmanager
def chromium():
    command = ["chromedriver", "--port=0"]
    with (
        TemporaryDirectory(ignore_cleanup_errors=True) as profile,
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as driver,
    ):
        try:
            started = next(filter(None, (re.search(r"successfully on port (\d+)", line) for line in driver.stdout)))
            with closing(Browser(int(started[1]), profile)) as browser:
                yield browser
        finally:
            driver.terminate()
