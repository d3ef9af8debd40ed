"""The servers that some commands need, each on a free loopback port."""

import json
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import NamedTuple


class Serve(NamedTuple):
    port: int
    start_s: float


@contextmanager
def serving(*options: object) -> Iterator[Serve]:
    """`dronelab serve`, once it listens."""
    command = [sys.executable, "-m", "drone_runner", "serve", "--port", "0", *map(str, options)]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            port = int(server.stdout.readline().rpartition(b":")[2])
            yield Serve(port, time.perf_counter() - started)
        finally:
            server.terminate()


class _SeesBuildings(BaseHTTPRequestHandler):
    """One body serves as the list of models and as every completion."""

    def do_GET(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": "building"}}]}).encode())

    def do_POST(self) -> None:
        self.do_GET()

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def instant_vlm() -> Iterator[str]:
    """The address of a VLM that takes no time, so that only our own is measured."""
    with HTTPServer(("127.0.0.1", 0), _SeesBuildings) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
