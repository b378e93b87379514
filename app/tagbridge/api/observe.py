"""Request ids, the access log, Prometheus metrics, and the answer to an unforeseen error."""

import logging
import re
import time
import uuid
from collections.abc import Callable
from contextlib import suppress

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tagbridge.api.problems import problem_response
from tagbridge.courtesy import Traffic
from tagbridge.db import jobs
from tagbridge.errors import DiskFullError, TagbridgeError, is_disk_full
from tagbridge.logs import request_id
from tagbridge.services.runtime.context import Context

log = logging.getLogger("tagbridge.access")

_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
_QUIET_ROUTES = ("/healthz", "/readyz", "/metrics")
_CLIENT_LEFT = 499


class Metrics:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        labels = ["method", "route"]
        self.requests = Counter(
            "tagbridge_requests", "HTTP requests.", [*labels, "status"], registry=registry
        )
        self.seconds = Histogram(
            "tagbridge_request_seconds", "Time to answer.", labels, registry=registry
        )
        self._jobs = Gauge("tagbridge_jobs", "Unfinished jobs.", ["status"], registry=registry)
        waiting = Gauge(
            "tagbridge_images_waiting", "Images waiting for a CPU core.", registry=registry
        )
        waiting.set_function(lambda: context.capacity.waiting)

    def collect(self) -> CollectorRegistry:
        # If the database is down, the other metrics must still be served.
        with suppress(TagbridgeError), self._context.database.read() as connection:
            for status, count in jobs.count_unfinished(connection).items():
                self._jobs.labels(status).set(count)
        return self._registry


class ObserveMiddleware:
    def __init__(
        self, app: ASGIApp, metrics: Metrics, traffic: Traffic, on_request: Callable[[], None]
    ) -> None:
        self._app = app
        self._metrics = metrics
        self._traffic = traffic
        self._on_request = on_request

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        self._on_request()
        given = Headers(scope=scope).get("x-request-id", "")
        identity = given if re.fullmatch(r"[\w.-]{1,64}", given, re.ASCII) else uuid.uuid4().hex
        token = request_id.set(identity)
        started, status = time.perf_counter(), None

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = MutableHeaders(scope=message)
                headers["X-Request-ID"] = identity
                headers["X-Content-Type-Options"] = "nosniff"
            await send(message)

        try:
            with self._traffic.request():
                await self._app(scope, receive, send_marked)
        except ClientDisconnect:
            pass
        except Exception as error:
            if status is not None:
                raise
            await problem_response(_explain(error, identity))(scope, receive, send_marked)
        finally:
            self._record(scope, status or _CLIENT_LEFT, time.perf_counter() - started)
            request_id.reset(token)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        route = getattr(scope.get("route"), "path_format", "unrouted")
        method = scope["method"] if scope["method"] in _METHODS else "other"
        self._metrics.requests.labels(method, route, status).inc()
        self._metrics.seconds.labels(method, route).observe(seconds)
        # The query is left out: it holds users' searches and URL signatures.
        path, ms = scope["path"], round(seconds * 1000, 1)
        fields = {"method": method, "path": path, "route": route, "status": status, "ms": ms}
        level = logging.DEBUG if route in _QUIET_ROUTES else logging.INFO
        log.log(level, "%s %r %d %.0f ms", method, path, status, ms, extra=fields)


def _explain(error: Exception, identity: str) -> TagbridgeError:
    if is_disk_full(error):
        return DiskFullError("The disk is full, so nothing was stored. Free some space.")
    log.error("The request failed", exc_info=error)
    return TagbridgeError(f"An internal error. The server's log has it under the id {identity}.")
