"""An export as one stream of bytes, for a download or a file."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Literal, TypeAlias

from tagbridge.errors import TagbridgeError
from tagbridge.formats import archives, exports
from tagbridge.services.library.presenter import Presenter
from tagbridge.services.runtime.context import Context
from tagbridge.services.transfer.exporting.naming import SidecarNames
from tagbridge.services.transfer.exporting.pages import Pages, Selection
from tagbridge.services.transfer.exporting.replacing import replace_file
from tagbridge.services.transfer.exporting.sidecars import Written, zip_entries

Format: TypeAlias = Literal["csv", "jsonl", "xmp", "table"]

_PIECE_BYTES = 2**16


def stream(
    context: Context,
    presenter: Presenter,
    format: Format,
    selection: Selection,
    names: SidecarNames | None = None,
    on_note: Callable[[Written], None] = lambda _: None,
) -> Iterator[bytes]:
    """The export's bytes; for `xmp`, a zip. It raises rather than end early.

    `on_note` hears of each picture whose sidecar is left out of the zip.
    """
    pages = Pages(context, presenter, selection)
    match format:
        case "csv":
            pieces = exports.write_csv(pages.records())
        case "jsonl":
            pieces = exports.write_jsonl(chain(pages.records(), pages.documents()))
        case "table":
            keys = dict.fromkeys(key for record in pages.records() for key in record.metadata)
            pieces = exports.write_table(pages.records(), keys)
        case "xmp":
            pieces = archives.write_archive(zip_entries(pages, names, on_note))
    buffer = bytearray()
    for piece in pieces:
        buffer += piece
        if len(buffer) >= _PIECE_BYTES:
            yield bytes(buffer)
            buffer.clear()
    yield bytes(buffer)


def write_file(path: Path, pieces: Iterable[bytes]) -> None:
    """An export that breaks off leaves no file at `path`, or the earlier one whole."""
    if path.is_relative_to("/dev/fd") or path == Path("/dev/stdout") or _is_special(path):
        with path.open("wb") as device:
            device.writelines(pieces)
        return
    try:
        replace_file(path, pieces)
    except OSError as error:
        kept = " The earlier file is unchanged." if path.exists() else ""
        raise TagbridgeError(
            f"The export to {path} could not be written ({error.strerror}).{kept}"
        ) from error


def _is_special(path: Path) -> bool:
    """A pipe or a device is written to, never replaced."""
    return path.exists() and not path.is_file()
