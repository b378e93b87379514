"""Parts of a cluster that a test starts, and breaks, on loopback."""

import shutil
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

from service import environment, eventually
from support import require


class Redis:
    """It saves nothing, so a restart loses every message. `tls` is a certificate and its key."""

    def __init__(self, folder, tls=None):
        require(shutil.which("redis-server"), "needs redis-server on the PATH")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self._folder = folder
        self._tls = tls
        self.url = f"{'rediss' if tls else 'redis'}://127.0.0.1:{self._port}/0"

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self._port), "--save", ""]
        if self._tls:
            command += ["--port", "0", "--tls-port", str(self._port), "--tls-auth-clients", "no"]
            command += ["--tls-cert-file", self._tls[0], "--tls-key-file", self._tls[1]]
        self.process = subprocess.Popen(command, cwd=self._folder, stdout=subprocess.DEVNULL)
        eventually(self._listens, "Redis")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _listens(self):
        assert self.process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0


@contextmanager
def worker(settings, log):
    """`tagbridge worker`. Gives the process at once; `process.says(text)` waits for a log line."""
    with log.open("w") as stream:
        command = [sys.executable, "-m", "tagbridge", "worker"]
        process = subprocess.Popen(command, env=environment(settings), stderr=stream)

    def says(text):
        eventually(lambda: text in log.read_text() or process.poll() is not None, text)
        assert text in log.read_text(), log.read_text()

    process.says, process.log = says, log
    try:
        yield process
    finally:
        process.kill()
        process.wait()


class Cable:
    """Passes connections on to a server, unless it is unplugged."""

    def __init__(self, host, port):
        self._server = host, port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._ends = []
        self._plugged = True
        self.port = self._listener.getsockname()[1]

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._cut([self._listener, *self._ends])
        for end in (self._listener, *self._ends):
            end.close()

    @contextmanager
    def unplugged(self):
        self._plugged = False
        self._cut(self._ends)
        yield
        self._plugged = True

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                far = socket.create_connection(self._server)
                self._ends += [near, far]
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, target):
        with suppress(OSError):
            while (data := source.recv(65536)) and self._plugged:
                target.sendall(data)
        self._cut([source, target])

    @staticmethod
    def _cut(ends):
        for end in list(ends):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
