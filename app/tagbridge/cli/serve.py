"""`tagbridge serve`."""

import ipaddress
import socket
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tagbridge.cli.output import CollectionName, embedder_source
from tagbridge.errors import InvalidInputError

if TYPE_CHECKING:
    from tagbridge.services.runtime.embedder import EmbedderSource
    from tagbridge.settings import Settings

_SHUTDOWN_SECONDS = 20
# Longer than clients and proxies keep an idle connection, so that none reuses one as it closes.
_KEEP_ALIVE_SECONDS = 100


def serve(
    folder: Annotated[
        Path | None, typer.Argument(help="Pictures to import in the background.")
    ] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    collection: CollectionName = "default",
    allow_open: Annotated[
        bool, typer.Option("--allow-open", help="Allow a network address without an API key.")
    ] = False,
    watch: Annotated[bool, typer.Option(help="Follow the folder's changes.")] = True,
) -> None:
    """Serve the API and the web page. Example: tagbridge serve ~/Pictures --port 8000"""
    from tagbridge import logs
    from tagbridge.settings import Settings

    settings = Settings()
    if not (_is_loopback(host) or allow_open or settings.allow_open or _has_keys(settings)):
        raise InvalidInputError(
            f"Anyone who can reach {host or 'this machine'} could read and delete your pictures. "
            "Set TAGBRIDGE_API_KEY, make a key with `tagbridge keys`, "
            "or pass --allow-open to run without a key."
        )
    if folder and not folder.exists():
        raise InvalidInputError(f"There is no folder {folder}.")
    listener = _listen(host, port)
    logs.configure(settings)
    with embedder_source(settings, ("image", "text"), try_out=True) as source:
        _run(settings, source, listener, host, folder, collection, watch)


def _run(
    settings: "Settings",
    source: "EmbedderSource",
    listener: socket.socket,
    host: str,
    folder: Path | None,
    collection: str,
    watch: bool,
) -> None:
    import logging

    import uvicorn

    from tagbridge.api.app import app_of
    from tagbridge.api.connections import impatient_protocol
    from tagbridge.services.runtime.context import build_context

    app = app_of(context := build_context(settings, source=source))
    if folder:
        from tagbridge.services.library import collections
        from tagbridge.services.transfer import importing
        from tagbridge.services.transfer.importing.watching import Watcher

        target = collections.get_or_create(context, collection)
        if watch and folder.is_dir():
            app.state.background.watchers.append(Watcher(context, collection, folder))
        importing.enqueue_path(context, target, folder)
    address = f"[{host}]" if ":" in host else host
    logging.getLogger("tagbridge").info(
        "Serving at http://%s:%d", address, listener.getsockname()[1]
    )
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        http=impatient_protocol(settings.client_timeout),
        # The app must see the proxy's own address, which uvicorn would replace with the client's.
        proxy_headers=not settings.trusted_proxies,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    uvicorn.Server(config).run([listener])


def _has_keys(settings: "Settings") -> bool:
    from tagbridge.db.access import api_keys
    from tagbridge.db.database import Database

    if settings.has_key:
        return True
    with closing(Database(settings)) as database:
        database.migrate()
        with database.read() as connection:
            return api_keys.ever_made(connection)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _listen(host: str, port: int) -> socket.socket:
    """Binding first reports a busy port before any work is done."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise InvalidInputError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port or --host."
        ) from error
    # Accepted connections inherit this option. asyncio sets it only on its own sockets.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
