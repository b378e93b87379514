"""Reads items' statements, also for items that were stored before statements were."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from tagbridge.db import catalogue, items, tags
from tagbridge.db.items import Item
from tagbridge.db.provenance import statements
from tagbridge.db.provenance.statements import PERSON, UNKNOWN, Statement
from tagbridge.db.tags import Decision
from tagbridge.services.library.statements import claims
from tagbridge.services.library.statements.precedence import describe


@dataclass(frozen=True)
class Keywords:
    """What an export to sidecars must know beside a picture's tags."""

    paths: tuple[tuple[str, ...], ...] = ()
    """The hierarchies of its human tags."""
    removed: tuple[str, ...] = ()
    """Tags that a person removed."""
    in_file: tuple[str, ...] = ()
    """Tags that are embedded in the picture's own file."""


def load(
    connection: Connection, found: Sequence[Item], tag_key: Callable[[str], str]
) -> dict[int, list[Statement]]:
    stated = statements.of_items(connection, [item.pk for item in found])
    if unstated := [item for item in found if item.pk not in stated]:
        pks = [item.pk for item in unstated]
        decisions, origins = tags.decisions(connection, pks), catalogue.origins(connection, pks)
        for item in unstated:
            said = origins[item.pk].said if item.pk in origins else {}
            stated[item.pk] = _of_unknown_origin(item, decisions.get(item.pk, []), said, tag_key)
    return stated


def keywords_of(
    connection: Connection, item_pks: Sequence[int], tag_key: Callable[[str], str]
) -> dict[int, Keywords]:
    """`tag_key` gives a tag's identity, as `Thesaurus.key` does."""
    found = {}
    for pk, stated in load(connection, items.by_pk(connection, item_pks), tag_key).items():
        in_file = (
            claim["tag"]
            for one in stated
            if one.layer == "file" and not one.lapsed
            for _, claim in claims.tag_claims(one)
            if claim["stance"] == "given"
        )
        description = describe(stated)
        found[pk] = Keywords(tuple(description.paths), tuple(description.removed), tuple(in_file))
    return found


def _of_unknown_origin(
    item: Item,
    decisions: Sequence[Decision],
    said: Mapping[str, Any],
    tag_key: Callable[[str], str],
) -> list[Statement]:
    """Statements that give exactly what is stored. `said` is what the file said when imported.

    A field that the file gave may be updated by the file. Any other field came from a person, an
    upload or a catalogue, so no file overrules it. A keyword of the file that the picture lacks
    was removed by a person.
    """
    from_file: claims.Claims = {}
    given: claims.Claims = {}
    by_person: claims.Claims = {}
    decided = {decision.key for decision in decisions}
    for tag in (*said.get("tags", ()), *said.get("rejected", ())):
        if tag_key(tag) not in decided:
            by_person |= claims.about_tag(tag_key(tag), tag, "removed")
    for decision in decisions:
        if decision.rejected:
            by_person |= claims.about_tag(decision.key, decision.tag, "rejected")
        else:
            given |= claims.about_tag(decision.key, decision.tag, "given")
    fields, file_fields = map(claims.about_fields, (item.metadata, said.get("metadata", {})))
    for subject, claim in fields.items():
        is_files = subject in file_fields and claims.agree(subject, claim, file_fields[subject])
        (from_file if is_files else given)[subject] = claim
    for subject in file_fields.keys() - fields.keys():
        by_person[subject] = dict.fromkeys(file_fields[subject])
    if item.category:
        given[claims.CATEGORY] = item.category
    stated = (
        Statement(UNKNOWN, "file", from_file),
        Statement(UNKNOWN, "upload", given),
        Statement(PERSON, "person", by_person),
    )
    return [statement for statement in stated if statement.claims]
