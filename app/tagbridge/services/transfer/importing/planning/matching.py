"""Decides which picture each file of a folder or a zip is: a known one, a moved one or a new one.

Files are read only where their names, sizes and times leave that open.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from tagbridge.courtesy import courteously
from tagbridge.db import items
from tagbridge.db.collections import Collection
from tagbridge.db.provenance import source_files
from tagbridge.db.provenance.source_files import SourceFile, StoredPicture
from tagbridge.db.provenance.statements import UNKNOWN
from tagbridge.formats.listing import Listing, Picture
from tagbridge.services.library import ids
from tagbridge.services.runtime.context import Context
from tagbridge.services.transfer.importing.opening import garbage_collection_paused
from tagbridge.services.transfer.importing.planning.comparing import Comparer
from tagbridge.services.transfer.importing.requests import Options
from tagbridge.services.transfer.importing.sources import fingerprint

_Row: TypeAlias = tuple[int, str, str, bytes | None, bool]
"""What `source_files.fingerprints` gives."""

_NO_PICTURE = 0
_NO_ROW = _NO_PICTURE, "", "", None, False


@dataclass
class Match:
    """A file that is new, changed or moved."""

    picture: Picture
    id: str
    """The id that its picture is to have."""
    stored: StoredPicture | None = None
    same_bytes: bool = False
    takes_over: bool = False
    """Whether this source takes the place of the one that `stored.file` belongs to."""

    @property
    def entry(self) -> str:
        return self.picture.file.id

    @property
    def moves(self) -> bool:
        return self.stored is not None and self.stored.id != self.id


@dataclass
class Plan:
    unchanged: int = 0
    matches: list[Match] = field(default_factory=list)
    gone: list[StoredPicture] = field(default_factory=list)
    displaced: dict[int, str] = field(default_factory=dict)
    """New ids for those of the gone pictures whose name a moved picture has taken."""
    failed: set[int] = field(default_factory=set)
    """Pictures whose tagging failed. They are analysed again."""
    known: int = 0
    """How many pictures the source had."""
    found: int = 0
    """How many of those are still in it."""


class Planner:
    def __init__(
        self,
        context: Context,
        collection: Collection,
        source: str,
        listing: Listing,
        options: Options,
        comparer: Comparer,
    ) -> None:
        self._database, self._collection_pk = context.database, collection.pk
        self._source, self._listing, self._options = source, listing, options
        self._compare = comparer
        self._plan = Plan()
        self._claimed: set[int] = set()
        """The pictures that a file has been matched with."""
        self._shared: set[int] = set()
        """Pictures that another source holds, while a stranger has their place in this one."""

    def plan(self) -> Plan:
        plan = self._plan
        with garbage_collection_paused():
            absent = self._match_by_name()
        holders = self._holders([match.entry for match in plan.matches])
        for match in plan.matches:
            self._recognise(match, holders.get(match.entry, []))
        overwritten = self._follow_moves(absent)
        self._choose_ids(holders, overwritten)
        # A file that cannot be read may be one of the absent pictures under a new name.
        absent = [one for one in absent if one.file.size not in self._compare.unreadable_sizes]
        plan.gone = [one for one in (*absent, *overwritten) if one.pk not in self._claimed]
        plan.found = plan.unchanged + sum(match.takes_over for match in plan.matches)
        return plan

    def _match_by_name(self) -> list[StoredPicture]:
        """Pair files with the source's own pictures. Returns those whose file is not there."""
        with self._database.read() as connection:
            former = self._source
            rows = source_files.fingerprints(connection, self._collection_pk, former)
            failed = self._plan.failed = items.failed(connection, self._collection_pk)
        if not rows and (renamed := self._renamed_source()):
            former, rows = renamed
        by_entry, shadowed = self._by_entry(rows)
        pending: list[tuple[Picture, int]] = []
        for picture in courteously(self._listing.pictures):
            file = picture.file
            pk, _, known, location, missing = by_entry.pop(file.id, _NO_ROW)
            is_same = location == file.location and known == fingerprint(picture, self._options)
            if missing or not is_same or pk in failed:
                pending.append((picture, pk))
        left = {row[0]: row[1] for row in (*by_entry.values(), *shadowed)}
        absent = self._readable(left)
        with self._database.read() as connection:
            pks = [*absent, *(pk for _, pk in pending if pk != _NO_PICTURE)]
            stored = {one.pk: one for one in source_files.of_source(connection, former, pks)}
        self._plan.known = len(rows)
        self._plan.unchanged = len(self._listing.pictures) - len(pending)
        for picture, pk in pending:
            own = stored.get(pk)
            match = Match(picture, own.id if own else picture.file.id, own, takes_over=bool(own))
            self._plan.matches.append(match)
        return [stored[pk] for pk in absent if pk in stored]

    def _by_entry(self, rows: Sequence[_Row]) -> tuple[dict[str, _Row], list[_Row]]:
        """Each entry's picture, and the pictures that lose their entry to another.

        Two share one after a move onto a gone picture's name, or while a job is interrupted.
        """
        by_entry = {row[1]: row for row in rows}
        if len(by_entry) == len(rows):
            return by_entry, []
        versions = {picture.file.id: picture.file.version for picture in self._listing.pictures}
        ranked = sorted(
            rows, key=lambda r: (r[2].partition(" ")[0] == versions.get(r[1]), not r[4])
        )
        by_entry = {row[1]: row for row in ranked}
        return by_entry, [row for row in rows if by_entry[row[1]] is not row]

    def _renamed_source(
        self,
    ) -> tuple[str, Sequence[_Row]] | None:
        """A folder that no longer exists, and most of whose files are in this one."""
        files = {(one.file.id, _size_and_time(one.file.version)) for one in self._listing.pictures}
        with self._database.read() as connection:
            for name in source_files.sources(connection, self._collection_pk):
                if os.path.isabs(name) and not os.path.lexists(name):  # noqa: PTH117
                    rows = source_files.fingerprints(connection, self._collection_pk, name)
                    here = sum((row[1], _size_and_time(row[2])) in files for row in rows)
                    if 2 * here > len(rows):
                        return name, rows
        return None

    def _readable(self, entries: dict[int, str]) -> list[int]:
        """Leaves out the entries that may be there although they were not listed as pictures."""
        listing = self._listing
        seen = {id for id, _ in (*listing.problems, *listing.skipped)} if entries else set()
        folders = tuple(f"{id}/" if id else "" for id in listing.unreadable_folders)
        return [pk for pk, id in entries.items() if id not in seen and not id.startswith(folders)]

    def _holders(self, wanted: Sequence[str]) -> dict[str, list[StoredPicture]]:
        """The pictures that have these ids, each once for every file of it."""
        holders = defaultdict(list)
        with self._database.read() as connection:
            for one in source_files.with_ids(connection, self._collection_pk, wanted):
                holders[one.id].append(one)
        return holders

    def _recognise(self, match: Match, holder: Sequence[StoredPicture]) -> None:
        """See whether a file is still what it was, or is the very picture that holds its id."""
        file = match.picture.file
        if match.stored is None and all(one.file.source != self._source for one in holder):
            for one in holder:
                is_here = one.file.source == UNKNOWN and one.file.location == file.location
                if (is_here and file.location) or self._compare.has_bytes(file, one.file):
                    match.stored, match.takes_over = one, _is_abandoned(one.file)
                    break
        if match.stored:
            match.same_bytes = self._compare.has_bytes(file, match.stored.file)
            if match.same_bytes:
                self._claimed.add(match.stored.pk)

    def _follow_moves(self, absent: Sequence[StoredPicture]) -> list[StoredPicture]:
        """Give files the pictures that have their bytes and have left their old place.

        Returns the pictures whose place such a file has taken.
        """
        unknown = [match for match in self._plan.matches if not match.same_bytes]
        changed = {match.stored.pk: match for match in unknown if match.stored}
        overwritten = {pk: match.stored for pk, match in changed.items() if match.stored}
        own = {one.pk for one in absent}
        for match, stored in self._compare.pairs(unknown, [*absent, *self._strays(unknown)]):
            self._move(stored, match, takes_over=stored.pk in own or _is_abandoned(stored.file))
        unknown = [match for match in unknown if not match.same_bytes]
        pairs = self._compare.pairs(unknown, list(overwritten.values()))
        arrivals = {id(match) for match, _ in pairs}
        for match, stored in pairs:
            # After a backup copy and a retouch, the picture belongs with its retouched file.
            old_place = changed[stored.pk]
            is_open = not old_place.same_bytes and id(old_place) not in arrivals
            if not (is_open and self._compare.resembles(old_place.picture.file, stored.pk)):
                self._move(stored, match, takes_over=True)
        self._shared = self._held_elsewhere(changed)
        for pk, match in changed.items():
            if not match.same_bytes and (pk in self._claimed or pk in self._shared):
                match.stored, match.id, match.takes_over = None, match.entry, False
            elif not match.same_bytes:
                self._claimed.add(pk)
        return list(overwritten.values())

    def _held_elsewhere(self, changed: dict[int, Match]) -> set[int]:
        """Of the pictures whose file has changed, those that the new file must not replace."""
        with self._database.read() as connection:
            files = source_files.of_items(connection, list(changed.keys() - self._claimed))
        return {
            pk
            for pk, held in files.items()
            if sum(not file.missing or file.source == self._source for file in held) > 1
            and (
                changed[pk].same_bytes or not self._compare.resembles(changed[pk].picture.file, pk)
            )
        }

    def _move(self, stored: StoredPicture, match: Match, *, takes_over: bool) -> None:
        if stored.pk not in self._claimed:
            self._claimed.add(stored.pk)
            match.stored, match.same_bytes, match.takes_over = stored, True, takes_over
            match.id = match.entry

    def _strays(self, unknown: Iterable[Match]) -> list[StoredPicture]:
        """Other sources' pictures that have no file left, and have the size of one of these."""
        sizes = list({match.picture.file.size for match in unknown})
        with self._database.read() as connection:
            found = source_files.with_sizes(connection, self._collection_pk, sizes)
            found = [one for one in found if one.pk not in self._claimed]
            found = [one for one in found if one.file.source != self._source]
            found = [one for one in found if _has_vanished(one.file)]
            every = source_files.of_items(connection, [one.pk for one in found])
        return [
            one
            for one in found
            if all(file.source != self._source and _has_vanished(file) for file in every[one.pk])
        ]

    def _choose_ids(
        self, holders: dict[str, list[StoredPicture]], overwritten: Sequence[StoredPicture]
    ) -> None:
        """Settle each case of a file whose name is the id of a picture that it is not."""
        matches = self._plan.matches
        leaving = {match.stored.pk for match in matches if match.stored and match.moves}
        homeless = {one.pk for one in overwritten} - self._claimed - self._shared
        taken = {match.entry for match in matches}
        for match in matches:
            holder = holders.get(match.id, [])
            if not holder or holder[0].pk in leaving or (match.stored and not match.moves):
                continue
            if holder[0].pk in homeless:
                self._plan.displaced[holder[0].pk] = self._free_id(match.id, taken)
            elif match.stored is None and self._is_new_scan(match, holder):
                match.stored, match.takes_over = holder[0], _is_abandoned(holder[0].file)
                self._claimed.add(holder[0].pk)
            else:
                match.id = self._free_id(match.id, taken)

    def _is_new_scan(self, match: Match, holder: Sequence[StoredPicture]) -> bool:
        is_foreign = all(one.file.source != self._source for one in holder)
        is_free = is_foreign and holder[0].pk not in self._claimed
        return is_free and self._compare.resembles(match.picture.file, holder[0].pk)

    def _free_id(self, wanted: str, taken: set[str]) -> str:
        with self._database.read() as connection:

            def is_taken(id: str) -> bool:
                return id in taken or bool(items.find(connection, self._collection_pk, "image", id))

            taken.add(id := ids.free(wanted, is_taken))
        return id


def _is_abandoned(file: SourceFile) -> bool:
    """Whether its source has lost it for sure. An absent or empty folder may be unmounted."""
    if file.source == UNKNOWN or not (file.location and _has_vanished(file)):
        return file.source == UNKNOWN
    root = Path(os.fsdecode(file.location)).parents[file.entry.count("/")]
    try:
        return any(root.iterdir())
    except OSError:
        return False


def _has_vanished(file: SourceFile) -> bool:
    return file.location is not None and not os.path.lexists(file.location)


def _size_and_time(version: str) -> tuple[str, ...]:
    """The part of a local file's version that moving it to another disk keeps."""
    return tuple(version.split("-")[:2])
