"""Describes the public interface of the installed Tagbridge: routes, commands and settings.

Run as a script under a release's own Python, it prints that release's snapshot.
"""

import inspect
import json
import tempfile
import typing

import typer
from pydantic import TypeAdapter

from tagbridge import cli
from tagbridge.api import create_app
from tagbridge.settings import Settings

_PROSE = {"description", "example", "examples", "summary", "title"}


def describe():
    with tempfile.TemporaryDirectory() as folder:
        openapi = create_app(Settings(data_dir=folder)).openapi()
    return {
        "paths": _without_prose(openapi["paths"]),
        "schemas": _without_prose(openapi["components"]["schemas"], names=True),
        "commands": dict(commands(typer.main.get_command(cli.app), "tagbridge")),
        "settings": settings(Settings),
        "functions": {"create_app": function(create_app)},
    }


def commands(command, name):
    """Each command as a JSON Schema, with a property for every option and every argument."""
    if hasattr(command, "commands"):
        for word, child in command.commands.items():
            yield from commands(child, f"{name} {word}")
        return
    hints = typing.get_type_hints(command.callback)
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    properties, required = {}, []
    for parameter in command.params:
        schema = _schema_of(hints[parameter.name])
        bounds = {"minimum": parameter.min, "maximum": parameter.max}
        for choice in schema.get("anyOf", [schema]):
            choice |= {key: value for key, value in bounds.items() if value is not None}
        if parameter.default is not None:
            schema["default"] = json.loads(json.dumps(parameter.default, default=str))
        if parameter in arguments:
            spellings = [f"argument {arguments.index(parameter) + 1}"]
        else:
            spellings = [*parameter.opts, *parameter.secondary_opts]
        properties |= dict.fromkeys(spellings, schema)
        required += spellings[:1] if parameter.required else []
    yield name, {"type": "object", "properties": properties, "required": required}


def settings(model):
    """A setting has two names, one as an argument of `Settings` and one in the environment."""
    schema = _without_prose(_inlined(model.model_json_schema()))
    prefix = model.model_config["env_prefix"]
    return {
        f"{name} ({prefix}{name.upper()})": {**field, "needed": name in schema.get("required", ())}
        for name, field in schema["properties"].items()
    }


def function(callable):
    """Its parameters as a JSON Schema, by position and by name. Types are given by name."""
    properties, required = {}, []
    hints = typing.get_type_hints(callable)
    for place, parameter in enumerate(inspect.signature(callable).parameters.values(), 1):
        hint = hints[parameter.name]
        schema = {"anyOf": [{"type": each.__name__} for each in typing.get_args(hint) or [hint]]}
        properties[parameter.name] = schema
        if parameter.kind != parameter.KEYWORD_ONLY:
            properties[f"argument {place}"] = schema
        required += [parameter.name] if parameter.default is parameter.empty else []
    return {"type": "object", "properties": properties, "required": required}


def _schema_of(hint):
    """An option that is left out is None, but nobody can type None."""
    schema = _without_prose(_inlined(TypeAdapter(hint).json_schema()))
    choices = [each for each in schema.get("anyOf", [schema]) if each != {"type": "null"}]
    return choices[0] if len(choices) == 1 else {"anyOf": choices}


def _inlined(schema, definitions=None):
    if definitions is None:
        definitions = schema.pop("$defs", {})
    if isinstance(schema, list):
        return [_inlined(each, definitions) for each in schema]
    if not isinstance(schema, dict):
        return schema
    whole = {**definitions.get(schema.get("$ref", "").rpartition("/")[2], {}), **schema}
    return {key: _inlined(value, definitions) for key, value in whole.items() if key != "$ref"}


def _without_prose(value, names=False):
    """With `names`, the keys are names of fields, and a field may well be called `title`."""
    if isinstance(value, list):
        return [_without_prose(each) for each in value]
    if not isinstance(value, dict):
        return value
    return {
        key: _without_prose(each, names=not names and key == "properties")
        for key, each in value.items()
        if names or key not in _PROSE
    }


def _as_text(interface):
    """JSON with one line for each route, schema, command and setting."""
    sections = [
        f'"{section}": {{\n'
        + ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
        + "\n}"
        for section, entries in interface.items()
    ]
    return "{" + ",\n".join(sections) + "}"


if __name__ == "__main__":
    print(_as_text(describe()))
