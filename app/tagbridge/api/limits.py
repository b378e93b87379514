"""Refuses a request whose body is too large or too slow, or that finds the upload queue full."""

from contextlib import ExitStack

import anyio
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tagbridge.api.paths import matches, route_path
from tagbridge.api.problems import problem_response
from tagbridge.errors import OverloadedError, SlowClientError, TooLargeError
from tagbridge.services.runtime.context import Context
from tagbridge.settings import Settings

# The most bytes that JSON takes to write one byte of text, as in \u0001.
_JSON_GROWTH = 6
# A concept with labels in a few languages, in N-Triples, the wordiest form of SKOS.
_BYTES_PER_TERM = 4_000
# Dozens of uploads can share a line of 1 Mbit/s and stay above it.
_SLOWEST_BYTES_A_SECOND = 2_000


class LimitsMiddleware:
    def __init__(self, app: ASGIApp, context: Context) -> None:
        self._app = app
        self._context = context

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        limit, rule, has_file = _limit(self._context.settings, scope)
        refusal = TooLargeError(f"The request is too large. {rule}")
        received = 0
        deadline = _Deadline(receive, send, self._context.settings.client_timeout)

        async def receive_within_limit() -> Message:
            nonlocal received
            try:
                message = await deadline.receive()
            except SlowClientError:
                stack.close()  # The next upload need not wait until this client has its answer.
                raise
            received += len(message.get("body", b""))
            if received > limit:
                raise refusal
            return message

        with ExitStack() as stack:
            try:
                if int(Headers(scope=scope).get("content-length", 0)) > limit:
                    raise refusal
                if has_file:
                    stack.enter_context(self._context.capacity.admit())
            except (TooLargeError, OverloadedError) as error:
                await problem_response(error)(scope, receive, send)
                return
            await self._app(scope, receive_within_limit, deadline.send)


class _Deadline:
    """A client may keep the server waiting for `seconds`, and earns time back by sending."""

    def __init__(self, receive: Receive, send: Send, seconds: float) -> None:
        self._receive, self._send = receive, send
        self._seconds = self._left = seconds
        self._is_whole = self._has_passed = False

    async def receive(self) -> Message:
        if self._is_whole:
            return await self._receive()  # Only a disconnection is still to come.
        started = anyio.current_time()
        with anyio.move_on_after(self._left):
            message = await self._receive()
            earned = len(message.get("body", b"")) / _SLOWEST_BYTES_A_SECOND
            self._left = min(self._left - (anyio.current_time() - started) + earned, self._seconds)
            self._is_whole = not message.get("more_body")
            return message
        self._has_passed = True
        raise SlowClientError(
            f"The request's body stopped for {self._seconds:g} seconds (TAGBRIDGE_CLIENT_TIMEOUT), "
            f"or came at less than {_SLOWEST_BYTES_A_SECOND:,} bytes a second. Send it again."
        )

    async def send(self, message: Message) -> None:
        if self._has_passed and message["type"] == "http.response.start":
            message = {**message, "headers": [*message["headers"], (b"connection", b"close")]}
        await self._send(message)


def _limit(settings: Settings, scope: Scope) -> tuple[int, str, bool]:
    """The body's size limit, a sentence that explains it, and whether the body carries a file."""
    path, posting = route_path(scope), scope["method"] == "POST"
    is_form = Headers(scope=scope).get("content-type", "").lower().startswith("multipart/")
    tag_bytes = settings.max_tags * settings.max_tag_chars * 4
    fields = _JSON_GROWTH * settings.max_metadata_bytes + 3 * tag_bytes

    def rule(what: str, name: str, unit: str = "bytes") -> str:
        value = getattr(settings, name)
        return f"The limit for {what} is {value:,} {unit} (TAGBRIDGE_{name.upper()})."

    if posting and (path == "/v1/annotate" or (is_form and matches(path, "C/(images|search)"))):
        return (
            settings.max_image_bytes + fields * is_form,
            rule("an image", "max_image_bytes"),
            True,
        )
    if posting and is_form and matches(path, "C/imports"):
        return settings.max_archive_bytes + fields, rule("an archive", "max_archive_bytes"), True
    if matches(path, "C/documents/.+"):
        most = _JSON_GROWTH * settings.max_document_bytes + fields
        return most, rule("a document", "max_document_bytes"), False
    if matches(path, "C/vocabulary"):
        most = _BYTES_PER_TERM * settings.max_vocabulary_terms + fields
        return most, rule("a vocabulary", "max_vocabulary_terms", "terms"), False
    return (
        fields,
        f"This route takes {fields:,} bytes; files go in a multipart field `file`.",
        False,
    )
