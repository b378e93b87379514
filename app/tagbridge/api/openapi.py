"""Adjusts FastAPI's OpenAPI schema, so that the usual generators make good clients from it."""

import copy
import json
from collections.abc import Iterator
from typing import Any

from fastapi import FastAPI

from tagbridge.api.bodies import BINARY
from tagbridge.api.problems import Problem
from tagbridge.api.unused import WARNINGS

Schema = dict[str, Any]

_COMPONENTS = "#/components/schemas/"


def install(app: FastAPI) -> None:
    describe = app.openapi

    def describe_once() -> Schema:
        if app.openapi_schema is None:
            app.openapi_schema = _adjusted(describe())
        return app.openapi_schema

    app.openapi = describe_once  # type: ignore[method-assign]


def _adjusted(original: Schema) -> Schema:
    # Routes share parts of their descriptions, so this works on a copy that shares nothing.
    document: Schema = json.loads(json.dumps(original))
    components = document["components"]["schemas"]
    components["Problem"] = Problem.model_json_schema()
    operations = [each for path in document["paths"].values() for each in path.values()]
    bodies = [each["requestBody"] for each in operations if "requestBody" in each]
    replies = [reply for each in operations for reply in each["responses"].values()]
    _separate(components, _reached(components, bodies), replies)
    for schema in _objects([bodies, [components[name] for name in _reached(components, bodies)]]):
        _defaults_to_prose(schema)
    for reply in replies:
        _offer_bytes(reply)
        schema = reply.get("content", {}).get("application/json", {}).get("schema", {})
        if (name := _name(schema)) and components[name].get("additionalProperties") is not False:
            components[name]["properties"].setdefault("warnings", WARNINGS)
    return document


def _separate(components: Schema, sent: set[str], replies: list[Schema]) -> None:
    """Give replies their own copy of what requests share with them, as `NameOutput`.

    A field with a default may be left out of a request, but a reply always has it.
    """
    shared = sent & _reached(components, replies)
    for name in sorted(shared):
        output = components[f"{name}Output"] = copy.deepcopy(components[name])
        output["title"] = f"{name}Output"
        if given := [
            key for key, each in output.get("properties", {}).items() if "default" in each
        ]:
            output["required"] = list(dict.fromkeys([*output.get("required", ()), *given]))
    for node in _nodes([replies, [each for name, each in components.items() if name not in sent]]):
        if _name(node) in shared:
            node["$ref"] += "Output"


def _defaults_to_prose(schema: Schema) -> None:
    """Generators take a field with a `default` for required, or send the default unasked.

    That would overwrite what a PATCH is meant to leave alone.
    """
    for field in schema["properties"].values():
        if (default := field.pop("default", None)) not in (None, "", [], {}):
            shown = default if isinstance(default, str) else json.dumps(default)
            field["description"] = f"{field.get('description', '')} Default: `{shown}`.".strip()


def _offer_bytes(reply: Schema) -> None:
    """Generators return a download as a file only if its first media type is this one."""
    if any(each.get("schema") == BINARY for each in reply.get("content", {}).values()):
        reply["content"] = {"application/octet-stream": {"schema": BINARY}} | reply["content"]


def _reached(components: Schema, start: object) -> set[str]:
    """The names of the components that `start` refers to, directly or through others."""
    found: set[str] = set()
    while new := {name for node in _nodes(start) if (name := _name(node))} - found:
        found |= new
        start = [components[name] for name in new]
    return found


def _name(node: Schema) -> str:
    return str(node.get("$ref", "")).removeprefix(_COMPONENTS)


def _objects(value: object) -> list[Schema]:
    return [node for node in _nodes(value) if node.get("type") == "object" and "properties" in node]


def _nodes(value: object) -> Iterator[Schema]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from _nodes(each)
