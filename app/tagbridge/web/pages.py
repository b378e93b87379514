"""Serves the web page, the API reference and their files."""

import mimetypes
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

router = APIRouter(include_in_schema=False)

_FILES = StaticFiles(directory=Path(__file__).parent / "static")
_SWAGGER_FILES = StaticFiles(packages=[("fastapi_swagger", "resources")])

# Python's own table. The system's may call scripts plain text, as a Windows registry can.
_TYPES = mimetypes.MimeTypes()
_TYPES.add_type("text/javascript", ".js")

# With this policy the browser contacts no other host, whatever a script asks for.
_SAME_HOST_ONLY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    # A segmentation comes as a data URL, and a dropped picture is shown as a blob.
    "img-src 'self' data: blob:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
)
_PAGE_POLICY = (
    *_SAME_HOST_ONLY,
    # With these two, the browser refuses innerHTML and every other way to turn text into markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)


@router.api_route("/", methods=["GET", "HEAD"])
async def page(request: Request) -> Response:
    return await static_file(request, "index.html")


@router.api_route("/docs", methods=["GET", "HEAD"])
async def reference(request: Request) -> Response:
    """Swagger UI. Its URLs are relative, so that it works under any path prefix."""
    # The policy cannot require Trusted Types, because Swagger UI turns the routes' Markdown
    # descriptions into HTML.
    return _with_policy(await static_file(request, "reference.html"), *_SAME_HOST_ONLY)


@router.api_route("/static/swagger/{path:path}", methods=["GET", "HEAD"])
async def swagger_file(request: Request, path: str) -> Response:
    return await _file(_SWAGGER_FILES, request, path)


@router.api_route("/static/{path:path}", methods=["GET", "HEAD"])
async def static_file(request: Request, path: str) -> Response:
    return await _file(_FILES, request, path)


async def _file(files: StaticFiles, request: Request, path: str) -> Response:
    response = await files.get_response(path, request.scope)
    if response.status_code == 200 and (kind := _TYPES.guess_type(path)[0]):
        charset = "; charset=utf-8" if kind.startswith("text/") else ""
        response.headers["Content-Type"] = kind + charset
    return _with_policy(response, *_PAGE_POLICY)


def _with_policy(response: Response, *policy: str) -> Response:
    response.headers["Content-Security-Policy"] = "; ".join(policy)
    response.headers["Referrer-Policy"] = "same-origin"
    # File names carry no version, so after an upgrade old and new modules must not mix.
    response.headers["Cache-Control"] = "no-cache"
    return response
