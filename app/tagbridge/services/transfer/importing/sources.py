"""Reads an import's source: its list of files, and the bytes of its catalogues."""

import posixpath
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import sleep
from typing import Any

from tagbridge.formats import archives
from tagbridge.formats.listing import Listing, Picture
from tagbridge.formats.names import to_id
from tagbridge.services.runtime.context import Context
from tagbridge.services.transfer.importing import opening
from tagbridge.services.transfer.importing.opening import FILE_FAULTS, MAX_CATALOGUE_BYTES
from tagbridge.services.transfer.importing.requests import Options, decoded_path

_SETTLE_SECONDS = 2.0


@dataclass(frozen=True)
class Table:
    """A catalogue that has not been parsed yet."""

    name: str
    source: str
    data: bytes
    folder: str | None = None
    """For one that came in a zip, the folder in which it lay."""


@dataclass
class Source:
    name: str
    listing: Listing | None = None
    """None if the source is a catalogue."""
    tables: list[Table] = field(default_factory=list)
    ignored: int = 0
    skipped: list[tuple[str, str]] = field(default_factory=list)
    errors: list[tuple[str, str]] = field(default_factory=list)
    unreadable_sidecars: set[str] = field(default_factory=set)
    """Their ids, without `.xmp`."""
    lost_table: bool = False
    """Whether a catalogue or lone sidecar in it may be unread. Then no absent row lapses."""


def fingerprint(picture: Picture, options: Options) -> str:
    """Begins with the version of the picture's own file."""
    text = picture.file.version
    for sidecar in picture.sidecars:
        text += f" {sidecar.version}"
    return text if options.keywords else f"{text} no-keywords"


def read(context: Context, payload: Mapping[str, Any], resources: ExitStack) -> Source:
    options = Options.of(payload)
    path = decoded_path(payload["path"]) if "path" in payload else None
    source = Source(options.source_name(str(path) if path else payload["name"]))
    if path and path.is_dir():
        _take_listing(source, _list_folder(context, path, options))
    else:
        stream = resources.enter_context(opening.stream(context, path, payload.get("upload")))
        content = resources.enter_context(opening.zip_or_table(context, stream))
        if isinstance(content, bytes):
            name = to_id(path.name) if path else payload["name"]
            source.tables.append(Table(name, source.name, content))
        else:
            _take_listing(source, archives.list_archive(content))
    named = decoded_path(payload["catalogue"]) if payload.get("catalogue") else None
    is_folder = options.as_folder or (path and path.is_dir())
    _take_catalogues(source, read_them=not (named or is_folder), named=named)
    if named:
        with opening.stream(context, named) as stream:
            data = opening.table(stream)
        source.tables.append(Table(to_id(named.name), options.source_name(str(named)), data))
    return source


def _list_folder(context: Context, root: Path, options: Options) -> Listing:
    listing = opening.folder(context.settings, root)
    if not options.await_copies:
        return listing
    sleep(_SETTLE_SECONDS)
    earlier = {picture.file.id: fingerprint(picture, options) for picture in listing.pictures}
    listing = opening.folder(context.settings, root)
    settled, growing = [], []
    for picture in listing.pictures:
        if earlier.get(picture.file.id) == fingerprint(picture, options):
            settled.append(picture)
        else:
            growing.append((picture.file.id, "It is still being written, and is taken next time."))
    return replace(listing, pictures=tuple(settled), skipped=listing.skipped + growing)


def _take_listing(source: Source, listing: Listing) -> None:
    source.listing, source.ignored = listing, listing.ignored
    source.skipped += listing.skipped
    source.errors += listing.problems
    unreadable = (id.rpartition(".") for id, _ in listing.problems)
    source.unreadable_sidecars = {stem for stem, _, end in unreadable if end.lower() == "xmp"}
    source.lost_table = bool(listing.unreadable_folders or source.unreadable_sidecars)


def _take_catalogues(source: Source, *, read_them: bool, named: Path | None) -> None:
    """A stray spreadsheet in a zip must not keep the pictures out."""
    for file in source.listing.catalogues if source.listing else ():
        if read_them:
            try:
                data = file.read(MAX_CATALOGUE_BYTES)
                source.tables.append(Table(file.id, source.name, data, posixpath.dirname(file.id)))
            except FILE_FAULTS as error:
                source.errors.append((file.id, str(error)))
                source.lost_table = True
        elif not (named and file.path == named):
            source.ignored += 1
            how = "name it with --catalogue" if file.path else "import it by itself"
            source.skipped.append((file.id, f"To read it as a catalogue, {how}."))
