"""Start `tailwise serve` in a process of its own, and talk to it on loopback."""

import re
import socket
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPResponse

import requests

FORM = "application/x-www-form-urlencoded"
TEXT = "w3 w17 w17 w40 w58 w71 w99"
MARKUP = "<img src=x onerror=alert(1)></li>"
#: A shell's background jobs ignore Ctrl-C, and the tests may be one.
_MAIN = """
import signal
from tailwise.cli import main
signal.signal(signal.SIGINT, signal.default_int_handler)
raise SystemExit(main())
"""


@dataclass
class Server:
    process: subprocess.Popen
    port: int
    #: What it printed before it was ready.
    notes: str

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def call(self, method, path, **arguments):
        with requests.Session() as session:
            session.trust_env = False  # No proxy.
            return session.request(method, self.url + path, timeout=60, **arguments)

    def post(self, path, data=None, **arguments):
        return self.call("POST", f"/v1/projects/{path}", data=data, **arguments)

    def results(self, path, **fields):
        response = self.post(path, {"text": TEXT} | fields)
        assert response.status_code == 200, response.text
        return response.json()["results"]

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=60)

    def begin(self, path, header, body=b""):
        """A connection on which a form's head and the start of its body have been sent."""
        lines = f"POST /v1/projects/{path} HTTP/1.1", "Host: localhost", f"Content-Type: {FORM}"
        connection = self.connect()
        connection.sendall("\r\n".join([*lines, header, "", ""]).encode() + body)
        return connection

    def stop(self, signal):
        """Its exit status, and all that it has printed since it was ready."""
        self.process.send_signal(signal)
        return self.process.wait(60), self.process.stdout.read()


def answer_on(connection):
    response = HTTPResponse(connection)
    response.begin()
    return response.status, response.read().decode()


@contextmanager
def serving(folder, flags, prelude=""):
    """`prelude` is Python code that runs first in the server's process."""
    code = f"{prelude}\n{_MAIN}"
    command = [sys.executable, "-c", code, "serve", "--port", "0", *flags.split()]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=folder, text=True, **pipes) as process:
        try:
            notes = ""
            while not (ready := re.search(r"at http://127\.0\.0\.1:(\d+)/", notes)):
                notes += (line := process.stdout.readline())
                assert line, notes
            yield Server(process, int(ready[1]), notes)
        finally:
            process.kill()
