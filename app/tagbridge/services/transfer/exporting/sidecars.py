"""Exports XMP sidecars, into a folder or as the entries of a zip."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tagbridge.errors import DamagedFileError, NotFoundError, TooLargeError
from tagbridge.formats.folders import local_file
from tagbridge.formats.metadata import combine, read_packets, xmp
from tagbridge.formats.names import split_suffix
from tagbridge.services.library import files
from tagbridge.services.library.presenter import Presenter
from tagbridge.services.runtime.context import Context
from tagbridge.services.transfer.exporting import naming
from tagbridge.services.transfer.exporting.naming import Naming, SidecarNames
from tagbridge.services.transfer.exporting.pages import Pages, Picture, Selection
from tagbridge.services.transfer.exporting.replacing import replace_file

_FAULTS = (DamagedFileError, TooLargeError, OSError)
_NOTES_ENTRY = "not-exported.txt"
_MISSING = "Its file is missing, so it gets no new sidecar."
_NAMESAKE = (
    "A picture from another source has the same path, so its sidecar can only be written into "
    "the folder that it was imported from."
)


@dataclass(frozen=True)
class Written:
    """What became of one picture's sidecar."""

    id: str
    error: str | None = None
    skipped: str | None = None
    """Why it has none, where that is no failure."""


def write_sidecars(
    context: Context,
    presenter: Presenter,
    selection: Selection,
    folder: Path,
    names: SidecarNames | None = None,
) -> Iterator[Written]:
    """Write below `folder`, into the sidecars that are there already. A damaged one is left."""
    pages = Pages(context, presenter, selection)
    sidecars = _Sidecars(pages, names)
    folder.mkdir(parents=True, exist_ok=True)
    # A JPEG's first sidecar is built on its raw file's, so that one is changed last.
    for raw_files in (False, True) if sidecars.naming.stems_of_raw_pairs else (False,):
        for picture in pages.pictures():
            if sidecars.naming.is_raw_of_a_pair(picture.item) == raw_files:
                yield _write(sidecars, picture, folder / naming.path_in_folder(picture.item))


def zip_entries(
    pages: Pages, names: SidecarNames | None, on_note: Callable[[Written], None]
) -> Iterator[tuple[str, bytes]]:
    """A last entry names the pictures that got no sidecar, if there are any."""
    sidecars, notes = _Sidecars(pages, names), []
    for picture in pages.pictures():
        id, note = picture.item.id, None
        try:
            if picture.item.missing:
                note = Written(id, skipped=_MISSING)
            elif new := sidecars.new(picture):
                ending, content = new
                yield split_suffix(naming.relative_name(id))[0] + ending, content
        except _FAULTS as error:
            note = Written(id, _cause(error))
        if note:
            on_note(note)
            notes.append(f"{id}: {note.error or note.skipped}\n")
    if notes:
        yield _NOTES_ENTRY, "".join(notes).encode()


def _cause(error: Exception) -> str:
    if isinstance(error, OSError):
        return f"The sidecar cannot be written ({error.strerror})."
    return str(error)


def _write(sidecars: "_Sidecars", picture: Picture, image: Path) -> Written:
    item = picture.item
    in_place = naming.is_original(image, item)
    if not in_place and sidecars.naming.has_namesake(item):
        return Written(item.id, skipped=_NAMESAKE)
    try:
        if present := naming.beside(image, sidecars.naming.endings(item)):
            for path in present.values():
                old = _read(path)
                if (content := sidecars.updated(picture, old)) != old:
                    replace_file(path, [content])
        elif item.missing or (in_place and not image.exists()):
            return Written(item.id, skipped=_MISSING)
        elif new := sidecars.new(picture):
            ending, content = new
            replace_file(naming.sidecar_path(image, ending), [content], durable=False)
    except _FAULTS as error:
        return Written(item.id, _cause(error))
    return Written(item.id)


class _Sidecars:
    """Makes the content of one collection's sidecars."""

    def __init__(self, pages: Pages, names: SidecarNames | None) -> None:
        self._context, self._selection = pages.context, pages.selection
        self._thesaurus = pages.presenter.thesaurus
        self.naming = Naming(pages.items(), names)

    def updated(self, picture: Picture, existing: bytes | None) -> bytes:
        """`existing` with the picture's tags, and with the keywords that its own files hold."""
        others = [
            _as_packet(said.tags, said.paths)
            for _, content, packet in self._came_with(picture)
            if content != existing and (said := combine([packet])).tags
        ]
        return xmp.write_sidecar(
            picture.record,
            self._parent_of,
            existing,
            in_file=[*self._in_file(picture), *others],
            paths=picture.keywords.paths,
            removed=picture.keywords.removed,
            keep_decisions=not self._selection.with_decisions,
            tag_key=self._thesaurus.key,
            picture=picture.item.identity,
        )

    def new(self, picture: Picture) -> tuple[str, bytes] | None:
        """A new sidecar's ending and content, built on the one that the picture came with.

        None if there is nothing to say.
        """
        ending, existing, _ = next(self._came_with(picture), (None, None, None))
        removed = picture.keywords.removed if self._selection.with_decisions else ()
        if not (existing or picture.record.tags or picture.record.rejected or removed):
            return None
        return self.naming.new_ending(picture.item, ending), self.updated(picture, existing)

    def _parent_of(self, tag: str) -> str | None:
        term = self._thesaurus.term(tag)
        return term.parent if term else None

    def _came_with(self, picture: Picture) -> Iterator[tuple[str, bytes, xmp.Packet]]:
        """The ending, content and packet of each intact sidecar that the original has."""
        if original := naming.original_path(picture.item):
            own = naming.beside(original, self.naming.endings(picture.item))
            for ending, path in (own or naming.beside(original, [naming.SHORT_ENDING])).items():
                with suppress(*_FAULTS):  # An import has reported it.
                    content = _read(path)
                    yield ending, content, xmp.read_packet(content)
        elif (origin := picture.origin) and origin.sidecar:
            with suppress(DamagedFileError):
                yield origin.sidecar_suffix or "", origin.sidecar, xmp.read_packet(origin.sidecar)

    def _in_file(self, picture: Picture) -> list[xmp.Packet]:
        """Read from the file, which may hold keywords that were never imported."""
        try:
            with files.open_rendition(self._context, picture.item, "original") as original:
                return read_packets(original)
        except NotFoundError:
            return [_as_packet(picture.keywords.in_file, picture.keywords.paths)]


def _as_packet(tags: Sequence[str], paths: Sequence[Sequence[str]]) -> xmp.Packet:
    """A tag that stands in no hierarchy gets one of its own, which keeps it from being split."""
    own = [path for path in paths if path[-1] in tags and "|" not in "".join(path)]
    placed = {level for path in own for level in path}
    flat = [tag for tag in tags if tag not in placed and "|" not in tag]
    return xmp.Packet(keywords=tuple(tags), paths=(*map("|".join, own), *flat))


def _read(path: Path) -> bytes:
    return local_file(path, path.name).read(xmp.MAX_SIDECAR_BYTES)
