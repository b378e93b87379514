"""Decides which picture each catalogue row, lone sidecar and waiting row is about."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

from tagbridge.courtesy import courteously
from tagbridge.db import catalogue as catalogue_rows
from tagbridge.db.collections import Collection
from tagbridge.db.provenance import statements, waiting
from tagbridge.db.provenance.waiting import WaitingRow
from tagbridge.formats.catalogue import Catalogue, read_catalogue
from tagbridge.formats.metadata import combine, xmp
from tagbridge.formats.names import Name, NameIndex
from tagbridge.formats.records import Record, TagRecord
from tagbridge.services.ingest import rows
from tagbridge.services.ingest.rows import Row
from tagbridge.services.library.reports import Line
from tagbridge.services.runtime.context import Context
from tagbridge.services.transfer.importing.opening import FILE_FAULTS
from tagbridge.services.transfer.importing.planning.matching import Match, Plan
from tagbridge.services.transfer.importing.requests import Options
from tagbridge.services.transfer.importing.sources import Source, Table

Target: TypeAlias = int | str
"""A stored picture's key, or the id of a picture that the import adds."""

_ROW_NUMBERS_SHOWN = 10


@dataclass
class Joined:
    catalogues: list[tuple[Table, Catalogue]] = field(default_factory=list)
    rows: dict[Target, list[Row]] = field(default_factory=lambda: defaultdict(list))
    waited: dict[Target, list[int]] = field(default_factory=lambda: defaultdict(list))
    """The keys of the waiting rows whose picture arrives."""
    waiting_rows: dict[int, WaitingRow] = field(default_factory=dict)
    unmatched: list[Row] = field(default_factory=list)
    unsure: set[Target] = field(default_factory=set)
    """Pictures that an ambiguous or unread row may mean. What was said of them does not lapse."""
    errors: list[tuple[str, str]] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)


def target_of(match: Match) -> Target:
    return match.stored.pk if match.stored else match.id


class _Names:
    def __init__(self, targets: Mapping[str, Target]) -> None:
        self.targets, self.index = targets, NameIndex(targets)


class Joiner:
    def __init__(
        self,
        context: Context,
        collection: Collection,
        source: Source,
        files: Plan,
        options: Options,
    ) -> None:
        self._database, self._collection_pk = context.database, collection.pk
        self._source, self._files, self._options = source, files, options
        self._joined = Joined()

    def join(self) -> Joined:
        self._meet_waiting_rows()
        for table in self._source.tables:
            if catalogue := self._read(table):
                found = [
                    Row(table.source, one, None, catalogue.is_export)
                    for one in courteously(catalogue.records)
                ]
                self._place(self._between_namesakes(found, table), table.folder)
                for names in rows.pair(catalogue.unread_ids, self._current.index).values():
                    self._joined.unsure.update(self._current.targets[name] for name in names)
        if sidecars := list(self._lone_sidecars()):
            self._place_sidecars(sidecars)
        return self._joined

    @cached_property
    def _known(self) -> catalogue_rows.Names:
        """Large, so it is read only if there are rows to join."""
        with self._database.read() as connection:
            return catalogue_rows.names(connection, self._collection_pk, self._source.name)

    @cached_property
    def _own(self) -> dict[str, Target]:
        """The source's pictures, by their paths inside it."""
        matched = {match.entry: target_of(match) for match in self._files.matches}
        return {**self._known.entries, **matched}

    @cached_property
    def _current(self) -> _Names:
        """Ids as they will be. A file whose name was another's id still goes by its name here."""
        renamed = {target_of(match) for match in self._files.matches if match.moves}
        renamed |= self._files.displaced.keys()
        ids = {id: pk for id, pk in self._known.ids.items() if pk not in renamed}
        return _Names({**ids, **self._own})

    @cached_property
    def _former(self) -> _Names:
        """Ids that pictures used to have, and the file names of uploads without an id."""
        moved = {m.stored.id: m.stored.pk for m in self._files.matches if m.stored and m.moves}
        return _Names({**self._known.others, **moved})

    @cached_property
    def _any_name(self) -> NameIndex:
        if not self._former.targets:
            return self._current.index
        return NameIndex({*self._current.targets, *self._former.targets})

    @cached_property
    def _by_folder(self) -> dict[str, dict[str, Target]]:
        """The pictures below each folder of a zip that holds a catalogue."""
        found: dict[str, dict[str, Target]] = {
            t.folder: {} for t in self._source.tables if t.folder
        }
        for entry, target in self._own.items():
            folder = entry
            while folder := folder.rpartition("/")[0]:
                if folder in found:
                    found[folder][entry.removeprefix(f"{folder}/")] = target
        return found

    def _read(self, table: Table) -> Catalogue | None:
        joined, options = self._joined, self._options
        try:
            catalogue = read_catalogue(
                table.data, self._any_name, options.id_column, options.tags_column
            )
        except FILE_FAULTS as error:
            if table.folder is None:
                raise
            joined.errors.append((table.name, str(error)))
            self._source.lost_table = True
            return None
        joined.catalogues.append((table, catalogue))
        joined.lines += [
            Line(f"{table.name}, {at}", "left out", why) for at, why in catalogue.problems
        ]
        if numbers := catalogue.rows_without_id:
            shown = ", ".join(map(str, numbers[:_ROW_NUMBERS_SHOWN]))
            cause = f"{len(numbers)} rows have no {catalogue.id_column} and were left out"
            joined.errors.append((table.name, f"{cause}, first {shown}."))
        if catalogue.other_id_columns:
            detail = (
                f"No picture shows that {catalogue.id_column!r} holds the pictures' names. If they "
                f"are named after {' or '.join(map(repr, catalogue.other_id_columns))}, import the "
                "catalogue again once they are in, or name the column with id_column."
            )
            joined.lines.append(Line(table.name, "unconfirmed", detail))
        return catalogue

    def _between_namesakes(self, offered: list[Row], table: Table) -> list[Row]:
        """Two folders may each have an `a.jpg`. A catalogue that comes alone means the one that
        it described before, and is not guessed at otherwise.
        """
        if self._source.listing or not offered or offered[0].is_export:
            return offered
        with self._database.read() as connection:
            if not (namesakes := catalogue_rows.namesakes(connection, self._collection_pk)):
                return offered
            described = statements.described_by(
                connection, self._collection_pk, table.source, "catalogue", lapsed=False
            )
        pairs = rows.pair((row.record.id for row in offered), self._current.index)
        named = {self._current.targets[name] for names in pairs.values() for name in names}
        settled = []
        for row in offered:
            name = next((name for name in pairs.get(row.record.id, ()) if name in namesakes), "")
            others = {pk: id for pk, id in namesakes.get(name, {}).items() if pk not in named}
            if not others or self._current.targets[name] in described:
                settled.append(row)
            elif meant := [id for pk, id in others.items() if pk in described]:
                settled.append(replace(row, record=replace(row.record, id=meant[0])))
            else:
                problem = (
                    f"The catalogue's {row.record.id!r} could mean {name!r} or "
                    f"{min(others.values())!r}. Import the catalogue together with its folder."
                )
                self._joined.errors.append((row.record.id, problem))
        return settled

    def _lone_sidecars(self) -> Iterable[Row]:
        """Such as an XMP export. Each is a row for the picture that it is named after."""
        for file in self._source.listing.lone_sidecars if self._source.listing else ():
            try:
                content = file.read(xmp.MAX_SIDECAR_BYTES)
                said = combine([xmp.read_packet(content)])
            except FILE_FAULTS as error:
                self._joined.errors.append((file.id, str(error)))
                self._source.lost_table = True
                continue
            self._joined.lines += [Line(file.id, "left out", why) for why in said.problems]
            tags = tuple(map(TagRecord, said.tags if self._options.keywords else ()))
            record = Record(file.id[: -len(".xmp")], tags, said.rejected, metadata=said.metadata)
            yield Row(self._source.name, record, content)

    def _place_sidecars(self, sidecars: Sequence[Row]) -> None:
        """Among a folder's pictures, a lone sidecar is a leftover. It fits no mere namesake."""
        listing = self._source.listing
        if not (listing and listing.pictures and listing.pictures[0].file.location):
            self._place(sidecars, None)
            return
        for names in (self._current, self._former):
            sidecars = self._give(sidecars, names, same_folder=True)
        self._joined.unmatched += sidecars

    def _place(self, unplaced: Sequence[Row], folder: str | None) -> None:
        """A catalogue beside pictures in a zip reaches others only by naming their folder."""
        if folder and (nearby := self._by_folder[folder]):
            unplaced = self._give(unplaced, _Names(nearby))
            bare = [row for row in unplaced if not Name.parse(row.record.id).folders]
            self._joined.unmatched += [row.under(folder) for row in bare]
            unplaced = [row for row in unplaced if Name.parse(row.record.id).folders]
        unplaced = self._give(unplaced, self._current)
        if unplaced:
            described = {t for t, found in self._joined.rows.items() if found}
            unplaced = self._give(unplaced, self._former, lambda target: target not in described)
        self._joined.unmatched += unplaced

    def _give(
        self,
        offered: Sequence[Row],
        names: _Names,
        is_free: Callable[[Target], bool] = bool,
        *,
        same_folder: bool = False,
    ) -> list[Row]:
        """Give rows to their pictures, and return the rows that have none."""
        pairs = rows.pair((row.record.id for row in offered), names.index)
        left = []
        for row in courteously(offered):
            found = [name for name in pairs.get(row.record.id, ()) if is_free(names.targets[name])]
            if same_folder:
                folders = Name.parse(row.record.id).folders
                found = [name for name in found if Name.parse(name).folders == folders]
            targets = list(dict.fromkeys(names.targets[name] for name in found))
            if len(targets) > 1 and (problem := rows.ambiguity(row.record.id, found)):
                self._joined.errors.append((row.record.id, problem))
                self._joined.unsure.update(targets)
                continue
            for target in targets:
                self._joined.rows[target].append(row)
            left += [] if targets else [row]
        return left

    def _meet_waiting_rows(self) -> None:
        """All arrivals are seen together, so that a name that fits two of them is not guessed."""
        arriving = {
            match.entry: target_of(match)
            for match in self._files.matches
            if match.stored is None or match.moves
        }
        if not arriving:
            return
        with self._database.read() as connection:
            found = waiting.references(connection, self._collection_pk)
        pairs = rows.pair((text for *_, text in found), NameIndex(arriving if found else ()))
        for pk, _, reference in found:
            names = pairs.get(reference, [])
            if problem := rows.ambiguity(reference, names):
                self._joined.errors.append((reference, problem))
                continue
            for name in names:
                self._joined.waited[arriving[name]].append(pk)
        with self._database.read() as connection:
            pks = {pk for wanted in self._joined.waited.values() for pk in wanted}
            self._joined.waiting_rows = waiting.by_pk(connection, sorted(pks))
