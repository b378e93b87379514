"""The least role that each route needs. A route that is not listed here needs an admin key."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Literal

from starlette.datastructures import QueryParams
from starlette.routing import compile_path
from starlette.types import Scope

from tagbridge.api.paths import route_path
from tagbridge.services.library.access.callers import Standing


@dataclass(frozen=True)
class Rule:
    role: Standing | None
    """None needs no key on any server. `visitor` needs none for an open collection."""
    by_query: bool = False
    """Whether the parameter `collection` names the collection, where the path has none."""
    whole_server: bool = False
    """Whether a key for only some collections is refused."""
    work: Literal["picture", "query", "costly"] = "query"
    """The part of the visitors' share in which it runs."""


_UNLISTED = Rule("admin", whole_server=True)
_FREE, _VIEW, _WRITE, _ADMIN = Rule(None), Rule("visitor"), Rule("write"), Rule("admin")

# `C` stands for a collection's path.
RULES = {
    "GET /": _FREE,
    "GET /healthz": _FREE,
    "GET /readyz": _FREE,
    "GET /docs": _FREE,
    "GET /openapi.json": _FREE,
    "GET /favicon.ico": _FREE,
    "GET /static/{path:path}": _FREE,
    "GET /v1/me": _VIEW,
    "POST /v1/annotate": Rule("visitor", by_query=True, work="costly"),
    "GET /v1/models": Rule("visitor", by_query=True),
    "GET /v1/concepts/{word:path}": Rule("visitor", by_query=True),
    "GET /v1/jobs": Rule("visitor", by_query=True),
    "GET C": _VIEW,
    "GET C/images": _VIEW,
    "GET C/images/{id:path}": _VIEW,
    "GET C/thumbnails/{id:path}": Rule("visitor", work="picture"),
    "GET C/previews/{id:path}": Rule("visitor", work="picture"),
    "GET C/documents/{id:path}": _VIEW,
    "GET C/search": _VIEW,
    "POST C/search": _VIEW,
    "GET C/tags": _VIEW,
    "GET C/fields": _VIEW,
    "GET C/vocabulary": Rule("visitor", work="costly"),
    "GET C/vocabulary/terms": _VIEW,
    "GET C/duplicates": Rule("visitor", work="costly"),
    "GET C/review": Rule("visitor", work="costly"),
    "GET C/quality": Rule("visitor", work="costly"),
    "GET /v1/collections": Rule("read"),
    "GET /v1/jobs/{id}": Rule("read"),
    "GET /metrics": Rule("read", whole_server=True),
    # The services limit these two to a reviewer's own answers.
    "PATCH C/images/{id:path}": Rule("review"),
    "POST C/history/{event}/undo": Rule("review"),
    "PUT C": _WRITE,
    "POST C/images": _WRITE,
    "DELETE C/images/{id:path}": _WRITE,
    "GET C/originals/{id:path}": _WRITE,
    "PUT C/documents/{id:path}": _WRITE,
    "DELETE C/documents/{id:path}": _WRITE,
    "PUT C/vocabulary": _WRITE,
    "PATCH C/vocabulary": _WRITE,
    "POST C/train": _WRITE,
    "POST C/retag": _WRITE,
    "DELETE C/machine-tags": _WRITE,
    "POST C/imports": _WRITE,
    "GET C/export": _WRITE,
    "GET C/history": _WRITE,
    "POST C/edits": _WRITE,
    "GET /v1/jobs/{id}/report": _WRITE,
    "POST /v1/jobs/{id}/undo": _WRITE,
    "DELETE /v1/jobs/{id}": _WRITE,
    "POST C/rename": _ADMIN,
    "DELETE C": _ADMIN,
    "GET /v1/keys": _UNLISTED,
    "POST /v1/keys": _UNLISTED,
    "DELETE /v1/keys/{name}": _UNLISTED,
}


def rule_for(scope: Scope, method: str) -> tuple[Rule, str | None]:
    """Also the name of the collection that the request is about."""
    path = route_path(scope)
    for pattern, rule in _patterns().get(method, ()):
        if found := pattern.match(path):
            if rule.by_query:
                return rule, QueryParams(scope["query_string"]).get("collection") or None
            return rule, found.groupdict().get("collection")
    return _UNLISTED, None


@cache
def _patterns() -> dict[str, list[tuple[re.Pattern[str], Rule]]]:
    """Compiled as the router compiles its paths, so that both read a path alike."""
    found: dict[str, list[tuple[re.Pattern[str], Rule]]] = {}
    for route, rule in RULES.items():
        method, template = route.replace(" C", " /v1/collections/{collection}").split()
        found.setdefault(method, []).append((compile_path(template)[0], rule))
    return found
