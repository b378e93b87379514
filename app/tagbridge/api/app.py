"""Puts the HTTP application together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from anyio import to_thread
from fastapi import Depends, FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi.security import HTTPBearer

from tagbridge.api import openapi, problems, unused
from tagbridge.api.access.gate import AccessMiddleware, Gate
from tagbridge.api.access.preflight import OpenPreflightMiddleware
from tagbridge.api.access.visitors import Share
from tagbridge.api.limits import LimitsMiddleware
from tagbridge.api.observe import Metrics, ObserveMiddleware
from tagbridge.api.protocol import ProtocolMiddleware
from tagbridge.api.proxies import ProxyMiddleware
from tagbridge.api.routes import (
    annotate,
    collections,
    documents,
    duplicates,
    exports,
    health,
    history,
    images,
    jobs,
    keys,
    pictures,
    search,
    transfer,
    vocabulary,
)
from tagbridge.services.background.startup import Background
from tagbridge.services.runtime.context import Context, build_context
from tagbridge.settings import Settings
from tagbridge.web import pages

_ROUTES = (
    annotate,
    collections,
    vocabulary,
    images,
    pictures,
    duplicates,
    documents,
    search,
    transfer,
    exports,
    history,
    jobs,
    keys,
)

# Extra threads, so that searches still get one when the upload queue is full.
_THREADS_FOR_READING = 16


def create_app(settings: Settings | None = None) -> FastAPI:
    """The whole service, to run or to mount. By default, settings come from the environment."""
    return app_of(build_context(settings or Settings()))


def app_of(context: Context) -> FastAPI:
    settings = context.settings
    background = Background(context)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        threads = settings.max_queue + _THREADS_FOR_READING
        to_thread.current_default_thread_limiter().total_tokens = threads
        background.start()
        yield
        await to_thread.run_sync(background.stop)
        context.database.close()

    app = FastAPI(
        title="Tagbridge",
        summary="Tags pictures and makes them searchable.",
        version=version("tagbridge"),
        lifespan=lifespan,
        # FastAPI's own pages load scripts from a CDN. `pages` has a reference that does not.
        docs_url=None,
        redoc_url=None,
        dependencies=[Depends(unused.note_unused, scope="function")],
        generate_unique_id_function=lambda route: route.name,
        responses=problems.problems(401, 403, 404, 413, 422, 503, 507),
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.context, app.state.background = context, background
    app.state.metrics, app.state.gate = Metrics(context), Gate(context)
    problems.install(app)
    openapi.install(app)
    # Only describes the key in OpenAPI. AccessMiddleware checks it, before the body is read.
    key = Depends(HTTPBearer(auto_error=False, description="Needed if the server has a key."))
    # First, because FastAPI prepares each router when a request first tries it.
    app.include_router(health.router)
    for module in _ROUTES:
        app.include_router(module.router, dependencies=[key] if app.state.gate.needs_key else [])
    app.include_router(pages.router)
    _add_middleware(app, context, background)
    return app


def _add_middleware(app: FastAPI, context: Context, background: Background) -> None:
    """Each wraps those added before it, so a request meets the last one first."""
    settings = context.settings
    app.add_middleware(unused.UnusedMiddleware)
    app.add_middleware(LimitsMiddleware, context)
    app.add_middleware(AccessMiddleware, app.state.gate, Share(settings))
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=[
                "Content-Disposition",
                "ETag",
                "Location",
                "Retry-After",
                unused.HEADER,
                "X-Event-ID",
                "X-Request-ID",
            ],
        )
    app.add_middleware(OpenPreflightMiddleware, app.state.gate)
    app.add_middleware(ProtocolMiddleware)
    # A mounted app gets no lifespan events, so its first request starts the background work.
    app.add_middleware(
        ObserveMiddleware, app.state.metrics, context.capacity.traffic, background.start
    )
    app.add_middleware(ProxyMiddleware, settings)
