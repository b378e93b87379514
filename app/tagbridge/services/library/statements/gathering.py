"""Turns what a file, a sidecar or a catalogue row says into claims.

One bad keyword or cell must not cost a picture the rest, so each is left out and named.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from tagbridge.errors import InvalidInputError, TooLargeError
from tagbridge.formats.metadata import Embedded
from tagbridge.formats.records import Record
from tagbridge.search.index.thesaurus import Thesaurus
from tagbridge.services.library import checks
from tagbridge.services.library.statements import claims
from tagbridge.services.library.statements.claims import Claims, Stance
from tagbridge.settings import Settings


@dataclass
class Gathered:
    claims: Claims = field(default_factory=dict)
    unread: set[str] = field(default_factory=set)
    """The subjects that were left out. What the source said of them earlier still stands."""
    problems: list[str] = field(default_factory=list)

    @contextmanager
    def reading(self, subject: str, what: str) -> Iterator[None]:
        try:
            yield
        except (InvalidInputError, TooLargeError) as error:
            self.unread.add(subject)
            self.problems.append(f"{what} was left out. {error}")


@dataclass(frozen=True)
class Gatherer:
    settings: Settings
    thesaurus: Thesaurus
    keywords: bool = True
    """False takes no tags from files and sidecars."""

    def from_file(self, embedded: Embedded, identity: str | None = None) -> Gathered:
        """From a picture's own metadata, or from its sidecars.

        What the stored picture of that `identity` exported to them is not theirs to state.
        Otherwise no corrected catalogue could withdraw a tag that has been exported once.
        """
        found = Gathered(problems=list(embedded.problems))
        self._tags(found, embedded.tags if self.keywords else (), "given", embedded.paths)
        self._tags(found, embedded.removed, "removed")
        self._tags(found, embedded.rejected, "rejected")
        self._fields(found, embedded.metadata)
        for exported in embedded.exported:
            if exported.picture == identity:
                tags = (*exported.tags, *embedded.rejected, *embedded.removed)
                subjects = {claims.TAG + self.thesaurus.key(tag) for tag in tags}
                subjects |= set(map(claims.field_subject, exported.fields))
                found.unread |= {subject for subject in subjects if found.claims.pop(subject, None)}
        return found

    def from_row(self, record: Record) -> Gathered:
        found = Gathered()
        self._tags(found, (tag.tag for tag in record.tags if tag.source == "human"), "given")
        self._tags(found, record.rejected, "rejected")
        self._fields(found, record.metadata)
        found.unread |= set(map(claims.field_subject, record.unread_fields))
        if claims.field_subject(claims.CATEGORY) in found.unread:
            found.unread.add(claims.CATEGORY)
        if record.unread_tags:
            found.unread.add(claims.TAG)
        if record.category:
            with found.reading(claims.CATEGORY, "The category"):
                category = checks.check_tag(record.category, self.settings, "category")
                found.claims[claims.CATEGORY] = category
        return found

    def _tags(
        self,
        found: Gathered,
        tags: Iterable[str],
        stance: Stance,
        paths: Sequence[Sequence[str]] = (),
    ) -> None:
        paths_by_key: dict[str, list[Sequence[str]]] = {}
        for path in paths:
            paths_by_key.setdefault(self.thesaurus.key(path[-1]), []).append(path)
        taken: Claims = {}
        for written in filter(str.strip, tags):
            key = self.thesaurus.key(written)
            with found.reading(claims.TAG + key, "A tag"):
                tag = checks.check_tag(written, self.settings)
                if len(taken) >= self.settings.max_tags:
                    raise TooLargeError(
                        f"{tag!r} comes after the first {len(taken)} (TAGBRIDGE_MAX_TAGS)."
                    )
                tag = self.thesaurus.admit_human(tag) if stance == "given" else tag
                claim = claims.about_tag(
                    self.thesaurus.key(tag), tag, stance, paths_by_key.get(key, ())
                )
                taken |= {subject: one for subject, one in claim.items() if subject not in taken}
        found.claims |= taken

    def _fields(self, found: Gathered, metadata: Mapping[str, Any]) -> None:
        try:
            checks.check_metadata(metadata, self.settings)
        except (InvalidInputError, TooLargeError):
            metadata = self._fitting(found, metadata)
        found.claims |= claims.about_fields(metadata)

    def _fitting(self, found: Gathered, metadata: Mapping[str, Any]) -> dict[str, Any]:
        """As many of the fields as pass the checks together, the shortest first."""
        kept: dict[str, Any] = {}
        for key in sorted(metadata, key=lambda key: len(str(metadata[key]))):
            with found.reading(claims.field_subject(key), f"The field {key[:80]!r}"):
                checks.check_metadata({**kept, key: metadata[key]}, self.settings)
                kept[key] = metadata[key]
        return {key: value for key, value in metadata.items() if key in kept}
