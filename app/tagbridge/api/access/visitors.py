"""The share of the server that all visitors of open collections have between them.

A visitor waits here without a thread and without a place in the upload queue. However many come,
and whatever they ask, only a few of their requests run at a time.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import anyio
from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tagbridge.api.access.rules import Rule
from tagbridge.api.problems import problem_response
from tagbridge.errors import OverloadedError, SlowClientError, TagbridgeError, TooLargeError
from tagbridge.settings import Settings

MOST_PIXELS = 50_000_000
"""Of a visitor's picture. A far larger one would hold the whole decoding budget."""

_PATIENCE = 10
_MOST_QUERIES = 6
_PICTURES = 3
_MOST_COSTLY_WAITING = 8
_MOST_RECEIVED = 8
_SMALL_BODY = 64_000
_SMALL_PAGE = 100


class _Places:
    def __init__(self, most: int, refusal: str) -> None:
        self._free = most
        self._refusal = refusal

    @contextmanager
    def taken(self) -> Iterator[None]:
        if not self._free:
            raise OverloadedError(f"{self._refusal} Try again shortly.")
        self._free -= 1
        try:
            yield
        finally:
            self._free += 1


class Share:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._present = _Places(
            settings.max_visitors, "Too many visitors are waiting (TAGBRIDGE_MAX_VISITORS)."
        )
        self._costly = _Places(_MOST_COSTLY_WAITING, "Too many costly requests are waiting.")
        self._received = _Places(_MOST_RECEIVED, "Too many visitors are sending pictures.")
        self._running = {
            "picture": anyio.Semaphore(_PICTURES),
            "query": anyio.Semaphore(min(max(settings.threads // 2, 1), _MOST_QUERIES)),
            "costly": anyio.Semaphore(1),
        }

    async def serve(
        self, app: ASGIApp, rule: Rule, scope: Scope, receive: Receive, send: Send
    ) -> None:
        async def send_to_any_origin(message: Message) -> None:
            if message["type"] == "http.response.start":
                turn.close()  # The work is done, and a client that reads slowly must not hold it.
                headers = MutableHeaders(scope=message)
                headers["Access-Control-Allow-Origin"] = "*"
                headers["Access-Control-Expose-Headers"] = "ETag, Retry-After, X-Request-ID"
            await send(message)

        with ExitStack() as stay, ExitStack() as turn:
            try:
                stay.enter_context(self._present.taken())
                if scope["method"] == "POST":
                    receive = _replaying(await self._body(scope, receive, turn), receive)
                await self._wait("costly" if _is_costly(scope) else rule.work, turn)
            except TagbridgeError as error:
                app = problem_response(error)
            await app(scope, receive, send_to_any_origin)

    async def _wait(self, work: str, turn: ExitStack) -> None:
        if work == "costly":
            turn.enter_context(self._costly.taken())
        with anyio.move_on_after(_PATIENCE):
            await self._running[work].acquire()
            turn.callback(self._running[work].release)
            return
        raise OverloadedError("The visitors' share of the server is busy. Try again shortly.")

    async def _body(self, scope: Scope, receive: Receive, turn: ExitStack) -> bytes:
        """The whole body comes first, so that a slow sender keeps nobody from running."""
        limit, seconds = self._settings.max_visitor_bytes, 2 * self._settings.client_timeout
        refusal = TooLargeError(
            f"Without a key, a request may have {limit:,} bytes (TAGBRIDGE_MAX_VISITOR_BYTES)."
        )
        if int(Headers(scope=scope).get("content-length", 0)) > limit:
            raise refusal
        body = bytearray()
        with anyio.move_on_after(seconds):
            async for chunk in Request(scope, receive).stream():
                if len(body) <= _SMALL_BODY < len(body) + len(chunk):
                    turn.enter_context(self._received.taken())
                body += chunk
                if len(body) > limit:
                    raise refusal
            return bytes(body)
        raise SlowClientError(f"Without a key, a body must arrive within {seconds:g} seconds.")


def _is_costly(scope: Scope) -> bool:
    """A wrong guess only slows other visitors, since every kind of work is bounded."""
    query = QueryParams(scope["query_string"])
    limit = query.get("limit", "")[:9]
    is_form = Headers(scope=scope).get("content-type", "").lower().startswith("multipart/")
    return is_form or "region" in query or (limit.isdecimal() and int(limit) > _SMALL_PAGE)


def _replaying(body: bytes, receive: Receive) -> Receive:
    unsent = [body]

    async def replay() -> Message:
        return {"type": "http.request", "body": unsent.pop()} if unsent else await receive()

    return replay
