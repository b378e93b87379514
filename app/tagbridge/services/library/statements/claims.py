"""Claims, the parts of a statement. Each is about one subject:

| subject | claim |
| --- | --- |
| `tag:boat` | `{"tag": "Boats", "stance": "given", "paths": [["Vehicles", "Boats"]]}` |
| `field:title` | `{"Title": "Dawn"}`, with the key as it was spelled. None deletes the field. |
| `category` | `"ships"`. The empty text clears the category. |

A tag claim of a bulk edit also names its `job`.
"""

import json
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, TypeAlias

from tagbridge.db.provenance.statements import Statement

Claims: TypeAlias = dict[str, Any]
Stance: TypeAlias = Literal["given", "rejected", "removed"]

TAG, FIELD, CATEGORY = "tag:", "field:", "category"
_SHOWN_CHARS = 200


def about_tag(key: str, tag: str, stance: Stance, paths: Sequence[Sequence[str]] = ()) -> Claims:
    hierarchy = {"paths": [list(path) for path in paths]} if paths else {}
    return {TAG + key: {"tag": tag, "stance": stance, **hierarchy}}


def about_fields(metadata: Mapping[str, Any]) -> Claims:
    claims: Claims = {}
    for key, value in metadata.items():
        claims.setdefault(field_subject(key), {})[key] = value
    return claims


def field_subject(key: str) -> str:
    """Keys that differ only in case are one field."""
    return FIELD + unicodedata.normalize("NFC", key).casefold()


def named(subject: str) -> str:
    """As a message says it: `the tag 'boat'`."""
    kind, _, name = subject.partition(":")
    return f"the {kind} {name!r}" if name else f"the {kind}"


def tag_claims(statement: Statement) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Each tag's key, and the claim about it."""
    for subject, claim in statement.claims.items():
        if subject.startswith(TAG):
            yield subject.removeprefix(TAG), claim


def same(first: Any, second: Any) -> bool:
    """Equality of JSON values. Python alone takes true for 1."""
    return bool(first == second) and _text(first) == _text(second)


def agree(subject: str, first: Any, second: Any) -> bool:
    """Whether two claims say the same, however they spell the tag or the key."""
    if subject.startswith(TAG):
        return bool(first["stance"] == second["stance"])
    if subject.startswith(FIELD):
        return same(list(first.values()), list(second.values()))
    return bool(first == second)


def abridged(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= _SHOWN_CHARS else f"{text[:_SHOWN_CHARS]}..."


def _text(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
