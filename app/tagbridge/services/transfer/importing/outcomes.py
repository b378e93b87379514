"""Counts what an import does, and puts it into the words of the report."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from tagbridge.services.library.history.states import State, difference
from tagbridge.services.library.reports import Line
from tagbridge.services.library.statements import claims, precedence
from tagbridge.services.transfer.importing.applying import Change, Effect

IMAGE_COUNTS = ("added", "updated", "unchanged", "moved", "missing", "removed", "duplicates")


@dataclass
class Outcomes:
    sync: bool
    images: Counter[str] = field(default_factory=Counter)
    lapsed: Counter[str] = field(default_factory=Counter)
    """The tags and fields that a sync withdraws."""
    described: int = 0
    """The pictures that were changed by rows alone."""

    def describe(self, effect: Effect) -> list[Line]:
        """Call it once for each effect, because it also counts."""
        change, step = effect.change, effect.step
        if step is None or effect.kept is None:
            self.images["unchanged"] += bool(change.match and not effect.error)
            return []
        lines = list(change.lines)
        if change.match:
            lines += self._of_file(change, step.before, effect.kept)
        elif change.rows and step.before:
            lines += self._of_rows(step.before, effect.kept)
        if change.gone:
            lines += self._of_gone(step.before, effect.kept, effect.synced)
        if effect.synced and effect.synced is not effect.kept:
            lines += self._of_withdrawal(effect.kept, effect.synced)
        for said in change.update.said:
            if said.statement.layer == "catalogue":
                lost = precedence.overruled(said.statement, effect.kept.statements)
                lines += [Line(effect.id, "overruled", detail) for detail in lost]
        return lines

    def _of_file(self, change: Change, before: State | None, after: State) -> Iterator[Line]:
        assert change.match is not None
        entry = change.match.entry
        if after.id != entry and (before is None or before.id != after.id):
            detail = f"Another picture has this id, so this one is stored as {after.id!r}."
            yield Line(entry, "own id", detail)
        if before is None:
            self.images["added"] += 1
            self.images["duplicates"] += any(line.outcome == "duplicate" for line in change.lines)
            return
        _, new = difference(before, after)
        if "id" in new:
            self.images["moved"] += 1
            yield Line(entry, "moved", f"It was {before.id!r}.")
        elif new:
            self.images["updated"] += 1
            yield Line(entry, "updated", _what_changed(new, change))
        else:
            self.images["unchanged"] += 1

    def _of_rows(self, before: State, after: State) -> Iterator[Line]:
        old, new = difference(before, after)
        self.described += bool(new.keys() - {"id", "missing"})
        for key, value in old.get("metadata", {}).items():
            if None not in (value, now := new["metadata"][key]):
                detail = f"{key!r} changes from {claims.abridged(value)} to {claims.abridged(now)}."
                yield Line(after.id, "corrected", detail)

    def _of_gone(self, before: State | None, kept: State, synced: State | None) -> Iterator[Line]:
        if before and before.id != kept.id:
            detail = f"A moved picture has taken its name, so it is now {kept.id!r}."
            yield Line(before.id, "own id", detail)
        if synced is not None:
            yield Line(kept.id, "gone", "Its file has gone from here, but another source has it.")
        elif self.sync:
            self.images["removed"] += 1
            yield Line(kept.id, "removed", "Its file has gone.")
        else:
            yield Line(kept.id, "missing", "Its file has gone. A sync would remove the picture.")
        after = synced if self.sync else kept
        self.images["missing"] += bool(after and after.missing)

    def _of_withdrawal(self, kept: State, synced: State) -> Iterator[Line]:
        old, new = difference(kept, synced)
        lost = [
            ("tags", f"{what} {tag!r}")
            for name, what in (("tags", "tag"), ("rejected_tags", "rejection of"))
            for tag in old.get(name, ())
            if tag not in new[name]
        ]
        values = {"category": old.get("category"), **old.get("metadata", {})}
        lost += [
            ("fields", f"field {k!r}: {claims.abridged(v)}")
            for k, v in values.items()
            if v is not None
        ]
        for kind, what in lost:
            self.lapsed[kind] += 1
            if self.sync:
                yield Line(kept.id, "withdrawn", f"The source no longer states the {what}.")
            else:
                yield Line(kept.id, "no longer stated", f"A sync would withdraw the {what}.")


def _what_changed(new: dict[str, Any], change: Change) -> str:
    match = change.match
    if "sha256" not in new:
        return "Its file is back." if "missing" in new else f"Changed: {', '.join(new)}."
    if match and not match.takes_over:
        return "It is a new scan of the picture that had this id, and replaces it."
    return "The file has changed, and replaces the stored picture."
