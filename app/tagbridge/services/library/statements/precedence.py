"""The one rule that turns a picture's statements into its human tags, fields and category.

A field or the category comes from the strongest layer that states it, and within a layer from the
newest statement. A picture has every tag that any source gives it, unless a person decided
otherwise. A rejection or removal that a file or an export carries was a person's too, so only a
person can overrule it.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

from tagbridge.db.provenance.statements import Layer, Statement
from tagbridge.db.tags import Decision
from tagbridge.fields.values import POSITION_KEYS
from tagbridge.services.library.statements.claims import (
    CATEGORY,
    FIELD,
    TAG,
    Stance,
    abridged,
    agree,
)

_RANKS = {layer: rank for rank, layer in enumerate(get_args(Layer))}
_STANCE_RANKS = {"given": 0, "removed": 1, "rejected": 2}
_POSITION_FIELDS = tuple(FIELD + key for key in POSITION_KEYS)


@dataclass
class Description:
    """What a picture's statements amount to."""

    decisions: list[Decision] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)
    category: str | None = None
    removed: list[str] = field(default_factory=list)
    paths: list[tuple[str, ...]] = field(default_factory=list)
    """The hierarchies of its tags, each from the broadest level to the tag."""
    tag_origins: dict[str, list[str]] = field(default_factory=dict)
    """By a tag's key, the sources that give it."""
    field_origins: dict[str, str] = field(default_factory=dict)
    private: set[str] = field(default_factory=set)
    """The keys that hold a GPS position from the file. The read key does not see them."""

    @property
    def broader(self) -> list[str]:
        """The levels above its tags, such as "France" above "Paris"."""
        return [level for path in self.paths for level in path[:-1]]

    def tags(self, *, rejected: bool = False) -> list[str]:
        return [decision.tag for decision in self.decisions if decision.rejected == rejected]


def rank(statement: Statement) -> int:
    return _RANKS[statement.layer]


def describe(statements: Sequence[Statement]) -> Description:
    by_subject: dict[str, list[Statement]] = {}
    for statement in statements:
        for subject in statement.claims:
            by_subject.setdefault(subject, []).append(statement)
    description = Description()
    for subject, rivals in by_subject.items():
        if subject.startswith(TAG):
            _settle_tag(description, subject, rivals)
        else:
            _settle_value(description, subject, rivals)
    return description


def winner(subject: str, statements: Sequence[Statement]) -> Statement:
    """The statement that decides a subject. At least one must speak of it."""
    rivals = [statement for statement in statements if subject in statement.claims]
    if subject.startswith(TAG):
        return max(rivals, key=lambda s: (s.layer == "person", _STANCE_RANKS[_stance(s, subject)]))
    return max(reversed(rivals), key=lambda s: (rank(s), not s.lapsed))


def overruled(statement: Statement, statements: Sequence[Statement]) -> Iterator[str]:
    """A sentence for each claim of a catalogue or an upload that loses to a stronger one."""
    others = [one for one in statements if one.key != statement.key]
    for subject, claim in statement.claims.items():
        if not any(subject in one.claims for one in others):
            continue
        best = winner(subject, statements)
        if agree(subject, claim, best.claims[subject]):
            continue
        whose = f"The {statement.layer}'s"
        if subject.startswith(TAG):
            yield f"{whose} tag {claim['tag']!r} was {_stance(best, subject)} by a person."
        elif rank(best) > rank(statement):
            name, value = next(iter(claim.items())) if isinstance(claim, dict) else (subject, claim)
            stronger = "a person's edit" if best.layer == "person" else best.source
            yield f"{whose} {name!r}, {abridged(value)}, loses to {stronger}."


def _settle_tag(description: Description, subject: str, rivals: Sequence[Statement]) -> None:
    claim: Mapping[str, Any] = winner(subject, rivals).claims[subject]
    if claim["stance"] == "removed":
        description.removed.append(claim["tag"])
        return
    key = subject.removeprefix(TAG)
    agreeing = [one for one in rivals if _stance(one, subject) == claim["stance"]]
    listed = any(one.layer != "person" for one in agreeing)
    description.decisions.append(Decision(key, claim["tag"], claim["stance"] != "given", listed))
    if claim["stance"] == "given":
        description.tag_origins[key] = list(dict.fromkeys(one.source for one in agreeing))
        paths = (path for one in agreeing for path in one.claims[subject].get("paths", ()))
        description.paths += dict.fromkeys(map(tuple, paths))


def _settle_value(description: Description, subject: str, rivals: Sequence[Statement]) -> None:
    statement = winner(subject, rivals)
    claim = statement.claims[subject]
    if subject == CATEGORY:
        description.category = claim or None
        return
    values = {key: value for key, value in claim.items() if value is not None}
    description.metadata |= values
    description.field_origins |= dict.fromkeys(values, statement.source)
    # A catalogue may be an export, and so repeat a position that the file once had.
    from_file = any(rank(one) < _RANKS["upload"] for one in rivals)
    if subject in _POSITION_FIELDS and from_file and statement.layer not in ("upload", "person"):
        description.private |= values.keys()


def _stance(statement: Statement, subject: str) -> Stance:
    stance: Stance = statement.claims[subject]["stance"]
    return stance
