"""Finds the changes between two interfaces that could break a program written for the older one.

Schemas are compared by structure, so they may be renamed. What a program sends must still be
accepted, and what it reads must still be there with the same type. Additions are never breaks.
"""

import operator
import re

_UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
_LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")


def breaks(old, new):
    """One line for each break. Both interfaces come from `interface.describe`."""
    comparison = _Comparison(old["schemas"], new["schemas"])
    found = list(comparison.routes(_operations(old), _operations(new)))
    for section in ("commands", "functions"):
        found += comparison.named(old[section], new[section])
    found += comparison.sent(_settings(old), _settings(new), "setting")
    return found


def _operations(interface):
    """Callers never spell the name of a path's parameter, so it is left out."""
    return {
        f"{method.upper()} {re.sub(r'{[^}]*}', '{}', path)}": operation
        for path, operations in interface["paths"].items()
        for method, operation in operations.items()
    }


def _settings(interface):
    fields = interface["settings"]
    return _object(fields, [name for name, field in fields.items() if field["needed"]])


def _request(operation):
    """The parameters and the body together, as one schema."""
    fields, required = {}, []
    for parameter in operation.get("parameters", ()):
        if parameter["in"] != "path":
            name = f"{parameter['in']} {parameter['name']}"
            fields[name] = parameter["schema"]
            required += [name] if parameter.get("required") else []
    if body := operation.get("requestBody"):
        fields["body"] = _object(_by_media_type(body), [])
        required += ["body"] if body.get("required") else []
    return _object(fields, required)


def _by_media_type(message):
    return {kind: each.get("schema", {}) for kind, each in message.get("content", {}).items()}


def _object(fields, required):
    return {"type": "object", "properties": fields, "required": required}


def _choices(schema, schemas):
    """The plain schemas that a reference or a union stands for."""
    if "$ref" in schema:
        return _choices(schemas[schema["$ref"].rpartition("/")[2]], schemas)
    if union := schema.get("anyOf") or schema.get("oneOf"):
        return [choice for each in union for choice in _choices(each, schemas)]
    return [schema]


def _values(schema):
    return [schema["const"]] if "const" in schema else schema.get("enum")


def _other_fields(schema):
    """The schema of an object's unnamed fields, or None if it may have none."""
    other = schema.get("additionalProperties", "properties" not in schema)
    return {True: {}, False: None}[other] if isinstance(other, bool) else other


class _Comparison:
    def __init__(self, old_schemas, new_schemas):
        self._old_schemas, self._new_schemas = old_schemas, new_schemas

    def routes(self, old, new):
        for route, before in old.items():
            if route not in new:
                yield f"{route}: is gone"
                continue
            yield from self.sent(_request(before), _request(new[route]), route)
            for status, reply in before["responses"].items():
                if (now := new[route]["responses"].get(status)) is not None:
                    was, now = _by_media_type(reply), _by_media_type(now)
                    yield from self.read(_object(was, []), _object(now, []), f"{route} {status}")
                elif status < "400":
                    yield f"{route} {status}: is gone"

    def named(self, old, new):
        for name, before in old.items():
            yield from self.sent(before, new[name], name) if name in new else [f"{name}: is gone"]

    def sent(self, old, new, where):
        """Everything that `old` accepts, `new` must accept."""
        before, now = old.get("default"), new.get("default")
        if None not in (before, now) and before != now:
            yield f"{where}: its default has changed"
        choices = _choices(new, self._new_schemas)
        for choice in _choices(old, self._old_schemas):
            kind = choice.get("type")
            wide_enough = {kind, None, "number" if kind == "integer" else kind}
            fitting = [each for each in choices if each.get("type") in wide_enough]
            if not fitting:
                yield f"{where}: no longer accepts {kind or 'any value'}"
                continue
            # Listed values may be spread over several choices, so each is looked for by itself.
            values = _values(choice)
            for part in [{**choice, "const": value} for value in values] if values else [choice]:
                yield from min((list(self._accepts(part, c, where)) for c in fitting), key=len)

    def read(self, old, new, where):
        """A reply keeps its type. It may gain fields, listed values and new kinds of object."""
        before, now = _choices(old, self._old_schemas), _choices(new, self._new_schemas)
        kinds = {choice.get("type") for choice in before}
        if None in kinds:
            return
        if others := {choice.get("type") or "any value" for choice in now} - kinds:
            yield f"{where}: may now be {' or '.join(sorted(others))}"
        for choice in before:
            if fitting := [each for each in now if each.get("type") == choice["type"]]:
                yield from min((list(self._keeps(choice, c, where)) for c in fitting), key=len)
            elif choice["type"] != "null":
                yield f"{where}: is no longer {choice['type']}"

    def _accepts(self, old, new, where):
        if (allowed := _values(new)) is not None and old.get("const", ...) not in allowed:
            value = old.get("const", f"any {old.get('type', 'value')}")
            yield f"{where}: no longer accepts {value}"
        for keys, tighter in ((_UPPER_BOUNDS, operator.lt), (_LOWER_BOUNDS, operator.gt)):
            for key in keys:
                if key in new and (key not in old or tighter(new[key], old[key])):
                    yield f"{where}: has a tighter {key}"
        for key in ("pattern", "format"):
            if key in new and new[key] != old.get(key):
                yield f"{where}: has a new {key}"
        if "items" in old:
            yield from self.sent(old["items"], new.get("items", {}), f"{where}[]")
        if new.get("type") == "object":
            for name in sorted({*new.get("required", ())} - {*old.get("required", ())}):
                yield f"{where} {name}: is now required"
            yield from self._fields(old, new, where, self.sent)
            if new.get("additionalProperties") is False is not old.get("additionalProperties"):
                yield f"{where}: no longer accepts other fields"

    def _keeps(self, old, new, where):
        for value in _values(old) or ():
            if value not in (_values(new) or [value]):
                yield f"{where}: is never {value} any more"
        if "format" in old and new.get("format") != old["format"]:
            yield f"{where}: has a new format"
        if "items" in old:
            yield from self.read(old["items"], new.get("items", {}), f"{where}[]")
        if old["type"] == "object":
            optional = {*new.get("properties", ())} - {*new.get("required", ())}
            for name in sorted({*old.get("required", ())} & optional):
                yield f"{where} {name}: may now be left out"
            yield from self._fields(old, new, where, self.read)

    def _fields(self, old, new, where, compare):
        for name, field in old.get("properties", {}).items():
            if name in new.get("properties", {}):
                yield from compare(field, new["properties"][name], f"{where} {name}")
            else:
                yield f"{where} {name}: is gone"
        before, now = _other_fields(old), _other_fields(new)
        if before is not None and now is not None:
            yield from compare(before, now, f"{where} *")
