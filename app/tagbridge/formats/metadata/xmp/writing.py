"""Writes a picture's sidecar.

A machine tag is written as an ordinary keyword, so that every photo tool finds it, and marked
twice, because tools keep different things: it is filed under the keyword `Tagbridge` in
`lr:hierarchicalSubject`, and listed in `tagbridge:MachineTags`.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from tagbridge.formats.metadata.keywords import (
    MACHINE_ROOT,
    leaf,
    levels,
    sort_keywords,
    standing_decisions,
)
from tagbridge.formats.metadata.packet import Exported, Packet
from tagbridge.formats.metadata.twins import drop_twins
from tagbridge.formats.metadata.xmp import tool_lists
from tagbridge.formats.metadata.xmp.document import XmpDocument
from tagbridge.formats.metadata.xmp.reading import TEXT_FIELDS, packet_of
from tagbridge.formats.records import Record
from tagbridge.formats.text import distinct, fold, without

ParentOf: TypeAlias = Callable[[str], str | None]
"""Gives a tag's broader term, if it has one."""


def write_sidecar(
    record: Record,
    parent_of: ParentOf,
    existing: bytes | None = None,
    *,
    in_file: Sequence[Packet] = (),
    paths: Iterable[Sequence[str]] = (),
    removed: Sequence[str] = (),
    keep_decisions: bool = False,
    tag_key: Callable[[str], str] = fold,
    picture: str = "",
) -> bytes:
    """The sidecar of `record`, built on the `existing` one.

    Photo tools take a sidecar's keywords in place of the picture file's. So it also gets the
    keywords `in_file`. Of those and its own, only the rejected and `removed` ones are dropped, and
    our earlier machine tags. `paths` are the known hierarchies of the human tags.

    With `keep_decisions`, the rejections and removals that `existing` records stay as they are.
    `tag_key` tells which spellings are one tag, so that removing `cat` also takes out `Cats`.

    `picture` identifies the stored picture. With it, the sidecar records what exports added to it.
    The next export takes that out again if the picture has lost it, and an import does not take
    it for news.
    """
    document = XmpDocument(existing) if existing else XmpDocument()
    old = packet_of(document.properties)
    rejected, removed = standing_decisions([old]) if keep_decisions else (record.rejected, removed)
    own, embedded = sort_keywords([old]), sort_keywords(in_file)
    unwanted_keys = set(map(tag_key, [*rejected, *removed]))
    spellings = [tag for tag in (*own.tags, *embedded.tags) if tag_key(tag) in unwanted_keys]
    unwanted = [*rejected, *removed, *spellings]

    earlier = old.exported if picture and old.exported.picture == picture else Exported()
    theirs = own.tags if keep_decisions else without(own.tags, earlier.tags)
    withdrawn = without(own.tags, [*theirs, *embedded.tags, *(tag.tag for tag in record.tags)])
    found = [*theirs, *drop_twins(embedded.tags, [*own.tags, *unwanted])]
    human = [tag.tag for tag in record.tags if tag.source == "human"]
    human = list(without(distinct([*found, *human]), unwanted))
    machine = [tag.tag for tag in record.tags if tag.source == "machine"]
    machine = list(without(machine, [*human, *rejected]))

    known_paths = [*own.paths, *embedded.paths, *filter(None, map(_joined, paths))]
    all_paths = distinct(
        [
            *_human_paths(human, known_paths, found, parent_of),
            *own.tool_paths,
            *embedded.tool_paths,
            *(f"{MACHINE_ROOT}|{path}" for path in _under_parents(machine, parent_of)),
        ]
    )
    untouched = [*drop_twins(own.twins, unwanted), *own.tool_keywords, *embedded.tool_keywords]
    document.set_array("dc:subject", "Bag", distinct([*human, *untouched, *machine]))
    document.set_array("lr:hierarchicalSubject", "Bag", all_paths)
    lists = [name for packet in (old, *in_file) for name in packet.tool_lists]
    tool_lists.write(
        document, lists, all_paths, [*unwanted, *withdrawn, *without(old.marked, machine + human)]
    )
    document.set_array("tagbridge:MachineTags", "Bag", machine)
    document.set_array("tagbridge:RejectedTags", "Bag", rejected)
    document.set_array("tagbridge:RemovedTags", "Bag", removed)

    texts = _write_texts(document, record, earlier.fields)
    if picture:
        added = without(human, without(found, earlier.tags if keep_decisions else ()))
        document.set_text("tagbridge:ExportedFrom", picture)
        document.set_array("tagbridge:AddedTags", "Bag", added)
        document.set_array("tagbridge:AddedTexts", "Bag", texts)
    return document.to_bytes()


def _write_texts(document: XmpDocument, record: Record, ours: Sequence[str]) -> list[str]:
    """Set the title and description, unless the sidecar has its own. Returns the texts written."""
    values = {fold(key): value for key, value in record.metadata.items() if isinstance(value, str)}
    written = []
    for key, name in TEXT_FIELDS.items():
        if key in ours or name not in document.properties:
            text = [values[key]] if values.get(key) else []
            document.set_array(name, "Alt", text)
            written += text
    return written


def _human_paths(
    tags: Sequence[str], known: Iterable[str], found: Sequence[str], parent_of: ParentOf
) -> list[str]:
    """The known hierarchies of `tags`. A tag without one goes under its broader terms.

    Lightroom also lists the upper levels of a hierarchy as keywords. Those that were `found` so
    get no place of their own, which would put a second `France` at the top of its tree.
    """
    wanted = set(map(fold, tags))
    paths = [path for path in known if fold(leaf(path)) in wanted]
    upper = {fold(level) for path in paths for level in levels(path)[:-1]}
    placed = [*map(leaf, paths), *(tag for tag in found if fold(tag) in upper)]
    return paths + _under_parents(without(tags, placed), parent_of)


def _under_parents(tags: Iterable[str], parent_of: ParentOf) -> list[str]:
    paths = []
    for tag in tags:
        path = [tag]
        while (parent := parent_of(path[0])) and parent not in path:
            path.insert(0, parent)
        paths.append(_joined(path))
    return [path for path in paths if path]


def _joined(path: Sequence[str]) -> str:
    """The format has no way to write a `|` inside a level. Empty if the last level has one."""
    return "" if "|" in path[-1] else "|".join(level for level in path if "|" not in level)
