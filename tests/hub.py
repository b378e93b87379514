"""A stand-in for the model hub on loopback, whose connection a test can break or stall."""

import hashlib
import os
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

MODEL = "test/small"
WEIGHTS = "model.safetensors"


class Request(NamedTuple):
    method: str
    path: str
    start: int


class Hub(ThreadingHTTPServer):
    """Serves `folder` as MODEL.

    Each entry of `stops` ends one transfer of the weights after that many bytes. The last one
    leaves its connection open until `released` is set.
    """

    def __init__(self, folder, stops=()):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.stops, self.requests = folder, list(stops), []
        self.released = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()

    def environment(self, home):
        """Variables with which another process knows only this hub, and has its cache in `home`."""
        others = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        address = f"http://127.0.0.1:{self.server_port}"
        return others | {"HF_ENDPOINT": address, "HF_HOME": str(home), "NO_PROXY": "127.0.0.1"}

    def transfers(self, name):
        """The first byte that each GET of a file asked for."""
        return [r.start for r in self.requests if r.method == "GET" and r.path.endswith(name)]


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        start = int(self.headers.get("Range", "0").removeprefix("bytes=").partition("-")[0])
        self.server.requests.append(Request(self.command, self.path, start))
        found = self.path.startswith(f"/{MODEL}/resolve/")
        body = (self.server.folder / self.path.rpartition("/")[2]).read_bytes() if found else b""
        self.send_response((206 if start else 200) if found else 404)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(body) - 1}/{len(body)}")
        self.send_header("Content-Length", str(len(body) - start))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", "a" * 40)
        self.end_headers()
        return body[start:]

    def do_GET(self):
        body, hub = self.do_HEAD(), self.server
        stop = hub.stops.pop(0) if hub.stops and self.path.endswith(WEIGHTS) else None
        with suppress(ConnectionError):
            self.wfile.write(body[:stop])
        if stop is not None and not hub.stops:
            hub.released.wait()

    def log_message(self, *_):
        pass
