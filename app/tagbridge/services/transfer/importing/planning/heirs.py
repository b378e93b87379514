"""Saves people's decisions from a move that was made by copying first and deleting later.

An import between the two steps stores the copy as a picture of its own. So when a file has gone
and an identical one is still there, that one inherits what people said about the first.
"""

from dataclasses import dataclass

from sqlalchemy import Connection

from tagbridge.db import items
from tagbridge.db.provenance.statements import PERSON, Statement
from tagbridge.services.library.history import states
from tagbridge.services.library.history.states import State
from tagbridge.services.library.statements.claims import Claims
from tagbridge.services.runtime.context import Context
from tagbridge.services.transfer.importing.planning.matching import Plan


@dataclass(frozen=True)
class Inheritance:
    from_id: str
    heir_id: str
    statement: Statement


def find(
    context: Context, connection: Connection, collection_pk: int, files: Plan
) -> dict[int, list[Inheritance]]:
    """By the heir's key. What a person said about the heir itself stands."""
    changing = {match.stored.pk for match in files.matches if match.stored and not match.same_bytes}
    unfit = changing | {gone.pk for gone in files.gone}
    found: dict[int, list[Inheritance]] = {}
    for gone in files.gone:
        twins = items.with_content(connection, collection_pk, gone.file.sha256)
        heirs = [twin for twin in twins if twin.pk not in unfit and not twin.missing]
        if not heirs:
            continue
        heir = max(heirs, key=lambda twin: twin.pk)
        loaded = states.load(context, connection, [heir, *items.by_pk(connection, [gone.pk])])
        if gone.pk in loaded and len(loaded[gone.pk].files) == 1:
            decided = _by_person(loaded[heir.pk])
            if new := {s: c for s, c in _by_person(loaded[gone.pk]).items() if s not in decided}:
                inheritance = Inheritance(gone.id, heir.id, Statement(PERSON, "person", new))
                found.setdefault(heir.pk, []).append(inheritance)
    return found


def _by_person(state: State) -> Claims:
    return next((dict(one.claims) for one in state.statements if one.layer == "person"), {})
