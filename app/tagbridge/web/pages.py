"""Serves the web page, the API reference and their files."""

import base64
import hashlib
import mimetypes
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

router = APIRouter(include_in_schema=False)

_FILES = StaticFiles(directory=Path(__file__).parent / "static")
_SWAGGER_FILES = StaticFiles(packages=[("fastapi_swagger", "resources")])

# Python's own table. The system's may call scripts plain text, as a Windows registry can.
_TYPES = mimetypes.MimeTypes()
_TYPES.add_type("text/javascript", ".js")

_REFERENCE_HEAD = (
    '<link rel="stylesheet" href="static/css/reference.css">'
    '<script type="module" src="static/app/reference.js"></script>'
)

# With this policy the browser contacts no other host, whatever a script asks for.
_SAME_HOST_ONLY = (
    "default-src 'none'",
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
    "script-src 'self'",
    # With these two, the browser refuses innerHTML and every other way to turn text into markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)


@router.api_route("/", methods=["GET", "HEAD"])
async def page(request: Request) -> Response:
    return await static_file(request, "index.html")


@router.api_route("/docs", methods=["GET", "HEAD"])
async def reference() -> Response:
    """Swagger UI. Its URLs are relative, so that it works under any path prefix."""
    generated = get_swagger_ui_html(
        title="API reference · Tagbridge",
        openapi_url="openapi.json",
        swagger_js_url="static/swagger/swagger-ui-bundle.js",
        swagger_css_url="static/swagger/swagger-ui.css",
        swagger_favicon_url="static/icon.svg",
        swagger_ui_parameters={
            "validatorUrl": None,
            "defaultModelsExpandDepth": 0,
            # These two would put links inside buttons, and colour text too faintly to read.
            "deepLinking": False,
            "syntaxHighlight": False,
        },
    )
    html = bytes(generated.body).decode().replace("<html>", '<html lang="en">')
    html = html.replace("</head>", f"{_REFERENCE_HEAD}</head>")
    # The policy allows the one inline script, which starts Swagger UI, by its hash. It cannot
    # require Trusted Types, because Swagger UI turns the routes' Markdown descriptions into HTML.
    script = html.partition("<script>")[2].partition("</script>")[0]
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return _with_policy(
        HTMLResponse(html), *_SAME_HOST_ONLY, f"script-src 'self' 'sha256-{digest}'"
    )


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
