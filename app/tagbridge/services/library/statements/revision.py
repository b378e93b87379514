"""The ways in which a picture's statements change. Each function returns the new list."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from tagbridge.db.provenance.statements import UNKNOWN, Layer, Statement
from tagbridge.services.library.statements.claims import TAG, agree, same
from tagbridge.services.library.statements.precedence import rank, winner

_Table: TypeAlias = dict[tuple[str, Layer, bool], Mapping[str, Any]]


def amend(statements: Sequence[Statement], new: Statement) -> list[Statement]:
    """Add claims to what a source has said, as an edit or an upload's fields do."""
    table = _table(statements)
    return _stated(table, replace(new, claims={**table.get(new.key, {}), **new.claims}), new.claims)


def restate(
    statements: Sequence[Statement], new: Statement, unread: Collection[str] = ()
) -> list[Statement]:
    """Replace what a source has said. What it leaves out lapses, but still holds.

    `unread` are subjects on which the source could not be understood. Its earlier claims on those
    do not lapse. `TAG` by itself stands for all tags.
    """
    table, lapsed_key = _table(statements), (new.source, new.layer, True)
    earlier = {**table.get(lapsed_key, {}), **table.get(new.key, {})}
    claims = {
        subject: claim
        for subject, claim in earlier.items()
        if subject in unread or (TAG in unread and subject.startswith(TAG))
    }
    claims = {**new.claims, **claims}
    table[lapsed_key] = {s: claim for s, claim in earlier.items() if s not in claims}
    return _stated(table, replace(new, claims=claims), new.claims)


def withdraw(statements: Sequence[Statement], gone: Callable[[Statement], bool]) -> list[Statement]:
    return [statement for statement in statements if not gone(statement)]


def relabel(statements: Sequence[Statement], old_source: str, new_source: str) -> list[Statement]:
    """Give a new name to what a source's files and sidecars said."""
    table: _Table = {}
    for one in statements:
        moves = one.source == old_source and one.layer in ("file", "sidecar")
        key = (new_source if moves else one.source, one.layer, one.lapsed)
        table[key] = {**table.get(key, {}), **one.claims}
    return _statements(table)


def revert(
    statements: Sequence[Statement], before: Sequence[Statement], after: Sequence[Statement]
) -> list[Statement]:
    """Take back the step from `before` to `after`. A claim that has changed since then stays."""
    if identical(statements, after):
        return list(before)
    table, old, new = _table(statements), _table(before), _table(after)
    for key in [*old, *(key for key in new if key not in old)]:
        claims, was, became = dict(table.get(key, {})), old.get(key, {}), new.get(key, {})
        for subject in {**was, **became}:
            if same(claims.get(subject), became.get(subject)):
                claims[subject] = was.get(subject)
        table[key] = {subject: claim for subject, claim in claims.items() if claim is not None}
    return _statements(table)


def changed_since(
    statements: Sequence[Statement], before: Sequence[Statement], after: Sequence[Statement]
) -> list[str]:
    """The subjects that the step from `before` to `after` changed, and that are not as before."""
    table, old, new = _table(statements), _table(before), _table(after)
    return [
        subject
        for key in {**old, **new}
        for subject in {**old.get(key, {}), **new.get(key, {})}
        if not same(was := old.get(key, {}).get(subject), new.get(key, {}).get(subject))
        and not same(was, table.get(key, {}).get(subject))
    ]


def without_echoes(
    statements: Sequence[Statement], new: Statement, suspects: Collection[str]
) -> Statement:
    """Drop the claims that only repeat what the picture has from another source.

    An export repeats everything. Were that recorded when it comes back, no corrected catalogue
    could withdraw a tag again.
    """
    if not suspects:
        return new
    own = [one for one in statements if (one.source, one.layer) == (new.source, new.layer)]

    def is_echo(subject: str) -> bool:
        if subject not in suspects or any(subject in one.claims for one in own):
            return False
        return any(subject in one.claims for one in statements) and agree(
            subject, new.claims[subject], winner(subject, statements).claims[subject]
        )

    return replace(new, claims={s: claim for s, claim in new.claims.items() if not is_echo(s)})


def identical(first: Sequence[Statement], second: Sequence[Statement]) -> bool:
    return list(first) == list(second) and same(
        [one.claims for one in first], [one.claims for one in second]
    )


def _stated(table: _Table, statement: Statement, spoken: Iterable[str]) -> list[Statement]:
    """Store a statement. `spoken` are the subjects that the source has just spoken of."""
    for other in _statements(table):
        shared = [subject for subject in spoken if subject in other.claims]
        if other.source == UNKNOWN != statement.source:
            adopted = {subject for subject in shared if _adopts(statement, other, subject)}
            table[other.key] = {s: claim for s, claim in other.claims.items() if s not in adopted}
        elif other.layer == statement.layer and _outranks(table, other, statement, shared):
            del table[statement.key]
    table[statement.key] = statement.claims
    return _statements(table)


def _adopts(new: Statement, unknown: Statement, subject: str) -> bool:
    """A claim of unknown origin passes to the first source that confirms or overrules it."""
    confirms = agree(subject, new.claims[subject], unknown.claims[subject])
    return confirms or (not subject.startswith(TAG) and rank(new) >= rank(unknown))


def _outranks(table: _Table, other: Statement, new: Statement, shared: Sequence[str]) -> bool:
    """Whether `other` would win a field only because it stands later. The last import must win."""
    keys = list(table)
    is_later = new.key in table and keys.index(other.key) > keys.index(new.key)
    return is_later and not all(agree(s, new.claims[s], other.claims[s]) for s in shared)


def _table(statements: Sequence[Statement]) -> _Table:
    return {statement.key: statement.claims for statement in statements}


def _statements(table: _Table) -> list[Statement]:
    return [
        Statement(source, layer, claims, lapsed)
        for (source, layer, lapsed), claims in table.items()
        if claims
    ]
