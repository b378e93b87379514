"""Finds a picture an id when the one that it wants is taken."""

from collections.abc import Callable
from itertools import count

from tagbridge.db import items
from tagbridge.db.items import Item, Kind
from tagbridge.db.provenance import history
from tagbridge.formats.names import split_suffix
from tagbridge.services.library.checks import MAX_ID_CHARS
from tagbridge.services.library.history.writing import Writer


def free(wanted: str, is_taken: Callable[[str], bool]) -> str:
    """`a.jpg` if that is free, else `a~2.jpg`, `a~3.jpg` and so on."""
    stem, suffix = split_suffix(wanted)
    endings = (f"~{number}{suffix}" for number in count(2))
    others = (stem[: MAX_ID_CHARS - len(ending)] + ending for ending in endings)
    return next(id for id in others if not is_taken(id)) if is_taken(wanted) else wanted


def park(writer: Writer, item: Item) -> None:
    """Free the id of a picture that is about to move, as when two files swap their names."""
    items.change(writer.connection, writer.locked, item.pk, id=item.parked_id)


def reclaim(
    writer: Writer, item: Item | None, wanted: str, job_id: str | None, kind: Kind = "image"
) -> str:
    """The id for an item that an undo moves or brings back.

    A holder of `wanted` makes way if the job that is being undone put it there.
    """

    def holder(id: str) -> Item | None:
        found = items.find(writer.connection, writer.locked.pk, kind, id)
        return None if found and item and found.pk == item.pk else found

    if writer.author.job_id and (other := holder(wanted)):
        events = history.undoable_of_item(writer.connection, other.pk)
        if any((e.job_id, (e.after or {}).get("id")) == (job_id, other.id) for e in events):
            park(writer, other)
    return free(wanted, lambda id: holder(id) is not None)
