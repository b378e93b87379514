"""The lists in which photo tools keep their own copy of the keywords.

digiKam writes all of them, and prefers them to the standard lists when it reads.
"""

from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from defusedxml import ElementTree as SafeElementTree

from tagbridge.formats.metadata.keywords import levels
from tagbridge.formats.metadata.xmp.document import ArrayKind, Properties, XmpDocument
from tagbridge.formats.text import fold, without

# Each list's kind of array, and what stands between the levels of a hierarchy.
_ARRAYS: dict[str, tuple[ArrayKind, str]] = {
    "digiKam:TagsList": ("Seq", "/"),
    "MicrosoftPhoto:LastKeywordXMP": ("Bag", "/"),
    "mediapro:CatalogSets": ("Bag", "|"),
}
# ACDSee's tree, a small XML document inside one text.
_CATEGORIES = "acdsee:categories"
# Flat copies that no tool takes as the whole list. They only lose what a person took away.
_FLAT_COPIES = ("lr:weightedFlatSubject", "acdsee:keywords", "MicrosoftPhoto:LastKeywordIPTC")
# Far more than any real hierarchy has. It bounds the work and the nesting that one entry can cause.
_MOST_LEVELS = 100


def present(properties: Properties) -> tuple[str, ...]:
    return tuple(name for name in (*_ARRAYS, _CATEGORIES) if name in properties)


def read_paths(properties: Properties, known: Sequence[str]) -> Iterator[str]:
    """The hierarchies in these lists, with `|` between their levels.

    `known` holds the entries of the standard lists. They tell that `Bands/AC/DC` has two levels.
    """
    by_slashes = {fold("/".join(levels(path))): path for path in known}
    for name, (_, separator) in _ARRAYS.items():
        for entry in properties.values(name):
            if separator == "|":
                yield entry
            elif "|" not in entry:
                yield by_slashes.get(fold(entry)) or _with_bars(entry, by_slashes)
    yield from _read_categories(properties.value(_CATEGORIES))


def write(
    document: XmpDocument, names: Sequence[str], paths: Sequence[str], unwanted: Sequence[str]
) -> None:
    """Make the lists in `names` hold `paths`, and take `unwanted` out of the flat copies."""
    old = document.properties
    for name, (kind, separator) in _ARRAYS.items():
        if name in names:
            entries = [separator.join(levels(path)) for path in paths]
            if separator != "|":  # A keyword with a `|` has no place in `paths`.
                entries += without([e for e in old.values(name) if "|" in e], unwanted)
            document.set_array(name, kind, entries)
    if _CATEGORIES in names:
        document.set_text(_CATEGORIES, _categories(paths))
    for name in _FLAT_COPIES:
        document.set_array(name, "Bag", without(old.values(name), unwanted))


def _with_bars(entry: str, known: dict[str, str]) -> str:
    """The last level is the longest ending that is a keyword on its own."""
    parts = entry.split("/")
    starts = range(len(parts))[-_MOST_LEVELS:]
    endings = (n for n in starts if fold("/".join(parts[n:])) in known)
    start = next(endings, len(parts) - 1)
    return "|".join([*parts[:start], "/".join(parts[start:])])


def _read_categories(text: str) -> list[str]:
    def assigned(parent: ElementTree.Element, above: list[str]) -> Iterator[str]:
        for category in parent.findall("Category"):
            path = [*above, category.text or ""]
            if category.get("Assigned") == "1" and "|" not in path[-1]:
                yield "|".join(path)
            yield from assigned(category, path)

    try:
        return list(assigned(SafeElementTree.fromstring(text), []))
    except (ElementTree.ParseError, ValueError, RecursionError):
        return []  # digiKam leaves a keyword's `&` unescaped here, but also writes its own list.


def _categories(paths: Sequence[str]) -> str:
    root = ElementTree.Element("Categories")
    nodes: dict[tuple[str, ...], ElementTree.Element] = {(): root}
    for path in (levels(path)[-_MOST_LEVELS:] for path in paths):
        for depth, name in enumerate(path, 1):
            if path[:depth] not in nodes:
                node = ElementTree.SubElement(nodes[path[: depth - 1]], "Category", Assigned="0")
                node.text, nodes[path[:depth]] = name, node
        nodes[path].set("Assigned", "1")
    return ElementTree.tostring(root, encoding="unicode")
