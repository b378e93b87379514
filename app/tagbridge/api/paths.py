"""Matches a request's path in middleware, before routing and before the body is read."""

import re

from starlette.types import Scope

_COLLECTION = r"/v1/collections/[^/]+"


def route_path(scope: Scope) -> str:
    """The path without the prefix under which the app is mounted."""
    return str(scope["path"]).removeprefix(scope.get("root_path", ""))


def matches(path: str, pattern: str) -> bool:
    """In `pattern`, `C` stands for a collection's path."""
    return re.fullmatch(pattern.replace("C", _COLLECTION), path, re.DOTALL) is not None
