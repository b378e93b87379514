"""Clients that stall are dropped, and hold up nobody."""

import socket
import threading
import time
from contextlib import ExitStack, contextmanager

import httpx2
import pytest
import uvicorn
from starlette.responses import StreamingResponse

from databases import installation, skip_migrating
from service import C, changed, eventually, picture, upload
from tagbridge.api import create_app
from tagbridge.api.connections import impatient_protocol

TIMEOUT = 1.0

pytestmark = pytest.mark.slow


@contextmanager
def served(app, timeout):
    config = uvicorn.Config(app, http=impatient_protocol(timeout), log_config=None)
    server, listener = uvicorn.Server(config), socket.create_server(("127.0.0.1", 0))
    server.address = listener.getsockname()
    thread = threading.Thread(target=server.run, args=[[listener]])
    thread.start()
    try:
        eventually(lambda: server.started, "the server")
        yield server
    finally:
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with installation("sqlite", tmp_path_factory.mktemp("data")) as settings:
        skip_migrating(settings)
        app = create_app(changed(settings, client_timeout=TIMEOUT, max_queue=3))
        with served(app, TIMEOUT) as server:
            eventually(app.state.background.warmed.is_set, "the start")
            yield server


def connected(server, first_bytes):
    connection = socket.create_connection(server.address, timeout=60)
    connection.sendall(first_bytes)
    return connection


def head(request, content_type, length):
    lines = f"{request} HTTP/1.1", "Host: localhost", f"Content-Type: {content_type}"
    return "\r\n".join([*lines, f"Content-Length: {length}", "", ""]).encode()


def until_closed(connection):
    with connection.makefile("rb") as stream:
        return stream.read()


def trickle(connection):
    """Sends a byte at a time, and returns the first that the server has to say."""
    connection.settimeout(TIMEOUT / 10)
    for _ in range(600):
        try:
            connection.sendall(b"x")
            return connection.recv(1000)
        except TimeoutError:
            continue
        except ConnectionError:
            return b""
    pytest.fail("The server went on waiting.")


def test_stalled_bodies_get_408_and_free_the_queue(server):
    form = "multipart/form-data; boundary=b"
    part = b'--b\r\nContent-Disposition: form-data; name="file"; filename="x"\r\n\r\n' + bytes(9999)
    requests = [
        head(f"POST {C}/images", form, 99_999) + part,
        head(f"POST {C}/imports", form, 99_999) + part,
        head("POST /v1/annotate", "image/jpeg", 99_999),
        head(f"PUT {C}/vocabulary", "text/csv", 99_999) + b"tag\n",
        head(f"PATCH {C}/images/a", "application/json", 99) + b"{",
    ]
    with ExitStack() as stack:
        for connection in [stack.enter_context(connected(server, one)) for one in requests]:
            reply = until_closed(connection)
            assert reply.startswith(b"HTTP/1.1 408") and b"TAGBRIDGE_CLIENT_TIMEOUT" in reply
    url = "http://{}:{}".format(*server.address)
    with httpx2.Client(base_url=url, trust_env=False, timeout=60) as client:
        upload(client, picture())


def test_a_trickle_is_a_stall(server):
    with connected(server, head("POST /v1/annotate", "image/jpeg", 99_999)) as connection:
        assert trickle(connection).startswith(b"HTTP/1.1 408")


def test_a_steady_body_may_take_longer_than_the_timeout(server):
    body = b"{" + b" " * 29_998 + b"}"
    with connected(server, head(f"PUT {C}", "application/json", len(body))) as connection:
        for start in range(0, len(body), 2_000):
            time.sleep(TIMEOUT / 10)
            connection.sendall(body[start : start + 2_000])
        assert connection.recv(1000).startswith(b"HTTP/1.1 200")


def test_unfinished_headers_are_dropped_but_an_idle_connection_is_kept(server):
    whole = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"

    def answered(connection):
        reply = connection.recv(1000)
        while not reply.endswith(b"}"):
            more = connection.recv(1000)
            assert more
            reply += more
        return reply.startswith(b"HTTP/1.1 200")

    with connected(server, whole) as used, connected(server, b"") as silent:
        assert answered(used)
        with connected(server, b"GET /healthz HTTP/1.1\r\nX-Slow: ") as slow:
            assert trickle(slow) == b""
        assert until_closed(silent) == b""
        used.sendall(whole)
        assert answered(used)
        used.sendall(b"GET /hea")
        assert until_closed(used) == b""


def test_a_reply_that_is_never_read_ends():
    ended = threading.Event()

    async def endless(scope, receive, send):
        if scope["type"] == "http":
            await StreamingResponse(iter(lambda: bytes(2**16), None))(scope, receive, send)
            ended.set()

    with served(endless, 0.2) as server, connected(server, b"GET / HTTP/1.0\r\n\r\n"):
        eventually(ended.is_set, "the end of the reply")
        eventually(lambda: not server.server_state.connections, "the end of the connection")
