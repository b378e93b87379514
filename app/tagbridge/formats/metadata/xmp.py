"""Reads XMP packets, and writes sidecars that keep whatever else an existing one holds.

A machine tag is written as an ordinary keyword, so that every photo tool finds it, and marked
twice, because tools keep different things: it is filed under the keyword `Tagbridge` in
`lr:hierarchicalSubject`, and listed in `tagbridge:MachineTags`.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias
from xml.dom.minidom import Document, Element, Text
from xml.parsers.expat import ExpatError

from defusedxml import minidom

from tagbridge.errors import DamagedFileError, UnsupportedFormatError
from tagbridge.formats.records import Record
from tagbridge.formats.text import decode_text, distinct, fold, printable, without

ParentOf: TypeAlias = Callable[[str], str | None]
"""Gives a tag's broader term, if it has one."""

MACHINE_ROOT = "Tagbridge"
MAX_SIDECAR_BYTES = 20_000_000

_NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "tagbridge": "urn:tagbridge:xmp:1.0/",
}
_RDF = _NAMESPACES["rdf"]
_EMPTY_SIDECAR = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="{_RDF}">
 </rdf:RDF>
</x:xmpmeta>""".encode()

_TEXT_FIELDS = {"title": "dc:title", "description": "dc:description"}
_DATE_FIELDS = ("exif:DateTimeOriginal", "photoshop:DateCreated")


@dataclass(frozen=True)
class Packet:
    """What one block of XMP, IPTC or EXIF says about a picture."""

    keywords: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    """Hierarchical keywords, such as `Places|Spain|Malaga`."""
    marked: tuple[str, ...] = ()
    rejected: tuple[str, ...] = ()
    metadata: Mapping[str, str] = field(default_factory=dict)


def read_packet(data: bytes) -> Packet:
    """Raises `DamagedFileError` if `data` is not XMP."""
    return _packet(_parse(data)[1])


def human_keywords(packets: Sequence[Packet]) -> tuple[str, ...]:
    """Every keyword that is not marked as ours. Of a hierarchical keyword, the last level counts.

    A keyword filed outside our branch is a person's, even if the machine chose the same word.
    """
    keywords = [keyword for packet in packets for keyword in packet.keywords]
    paths = [path for packet in packets for path in packet.paths]
    ours = [path.split("|") for path in paths if _is_ours(path)]
    machine = [tag for packet in packets for tag in packet.marked]
    # Lightroom can list all the levels above a keyword as keywords too; then the root is there.
    with_levels = MACHINE_ROOT in keywords
    machine += [level for levels in ours for level in (levels if with_levels else levels[-1:])]
    filed = [_leaf(path) for path in paths if not _is_ours(path)]
    return distinct([*without(keywords, machine), *filed])


def write_sidecar(record: Record, parent_of: ParentOf, existing: bytes | None = None) -> bytes:
    """The sidecar of `record`.

    Of an `existing` sidecar, only our earlier machine tags and the rejected keywords are dropped.
    """
    document, rdf = _parse(existing or _EMPTY_SIDECAR)
    old = _packet(rdf)
    human = [tag.tag for tag in record.tags if tag.source == "human"]
    human = list(without(distinct([*human_keywords([old]), *human]), record.rejected))
    machine = without([tag.tag for tag in record.tags if tag.source == "machine"], human)

    kept = {fold(tag) for tag in human}
    paths = [path for path in old.paths if not _is_ours(path) and fold(_leaf(path)) in kept]
    paths += _paths(without(human, map(_leaf, paths)), parent_of)
    paths += [f"{MACHINE_ROOT}|{path}" for path in _paths(machine, parent_of)]

    bags = {
        "dc:subject": [*human, *machine],
        "lr:hierarchicalSubject": paths,
        "tagbridge:MachineTags": machine,
        "tagbridge:RejectedTags": record.rejected,
    }
    for name in bags:
        _remove(rdf, name)
    description = _new_description(document, rdf)
    for name, values in bags.items():
        _add_array(document, description, name, "rdf:Bag", values)
    for key, value in record.metadata.items():
        name = _TEXT_FIELDS.get(fold(key), "")
        if name and isinstance(value, str) and not any(_properties(rdf, name)):
            _add_array(document, description, name, "rdf:Alt", [value])
    description.appendChild(document.createTextNode("\n  "))
    return document.toxml(encoding="utf-8") + b"\n"


def _is_ours(path: str) -> bool:
    return path.split("|")[0] == MACHINE_ROOT


def _leaf(path: str) -> str:
    return path.rstrip("| ").rsplit("|", 1)[-1].strip()


def _paths(tags: Iterable[str], parent_of: ParentOf) -> list[str]:
    """Each tag under its broader terms. The format has no way to write a `|` inside a level."""
    paths = []
    for tag in tags:
        levels = [tag]
        while (parent := parent_of(levels[0])) and parent not in levels:
            levels.insert(0, parent)
        if "|" not in tag:
            paths.append("|".join(level for level in levels if "|" not in level))
    return paths


def _parse(data: bytes) -> tuple[Document, Element]:
    try:
        document: Document = minidom.parseString(printable(decode_text(data)), forbid_dtd=True)
        return document, document.getElementsByTagNameNS(_RDF, "RDF")[0]
    except (ExpatError, ValueError, IndexError, RecursionError, UnsupportedFormatError) as error:
        cause = "it has no rdf:RDF element" if isinstance(error, IndexError) else error
        raise DamagedFileError(f"The XMP is damaged ({cause}). Repair or remove it.") from error


def _packet(rdf: Element) -> Packet:
    metadata = {key: _values(rdf, name) for key, name in _TEXT_FIELDS.items()}
    metadata["capture_date"] = [date for name in _DATE_FIELDS for date in _values(rdf, name)]
    return Packet(
        keywords=distinct(_values(rdf, "dc:subject")),
        paths=distinct(_values(rdf, "lr:hierarchicalSubject")),
        marked=distinct(_values(rdf, "tagbridge:MachineTags")),
        rejected=distinct(_values(rdf, "tagbridge:RejectedTags")),
        metadata={key: values[0] for key, values in metadata.items() if values},
    )


def _expand(name: str) -> tuple[str, str]:
    prefix, local = name.split(":")
    return _NAMESPACES[prefix], local


def _children(parent: Element) -> list[Element]:
    return [node for node in parent.childNodes if isinstance(node, Element)]


def _properties(rdf: Element, name: str) -> Iterator[Element]:
    """The picture's own properties of that name, not those of a structure inside another."""
    for description in _children(rdf):
        for element in _children(description):
            if (element.namespaceURI, element.localName) == _expand(name):
                yield element


def _values(rdf: Element, name: str) -> list[str]:
    """A property may be an attribute, a plain element or an array. The default language leads."""
    values = [description.getAttributeNS(*_expand(name)) for description in _children(rdf)]
    for element in _properties(rdf, name):
        items = list(element.getElementsByTagNameNS(_RDF, "li")) or [element]
        items.sort(key=lambda item: item.getAttribute("xml:lang") != "x-default")
        for item in items:
            values.append("".join(n.data for n in item.childNodes if isinstance(n, Text)))
    return [value.strip() for value in values if value.strip()]


def _remove(rdf: Element, name: str) -> None:
    for description in _children(rdf):
        if description.hasAttributeNS(*_expand(name)):
            description.removeAttributeNS(*_expand(name))
    for element in list(_properties(rdf, name)):
        _detach(element)


def _detach(element: Element) -> None:
    """Take an element out with its indentation, so that repeated exports do not grow the file."""
    parent, before = element.parentNode, element.previousSibling
    assert isinstance(parent, Element)
    if isinstance(before, Text) and before.data.isspace():
        parent.removeChild(before)
    parent.removeChild(element)


def _new_description(document: Document, rdf: Element) -> Element:
    """A description of our own, where our prefixes cannot clash with the file's."""
    about = ""
    for old in _children(rdf):
        about = about or old.getAttributeNS(_RDF, "about")
        values = [n for n in old.attributes.keys() if not n.startswith(("xmlns", "rdf:"))]  # noqa: SIM118
        if not values and not _children(old):
            _detach(old)
    description = document.createElementNS(_RDF, "rdf:Description")
    description.setAttribute("rdf:about", about)
    for prefix in ("rdf", "dc", "lr", "tagbridge"):
        description.setAttribute(f"xmlns:{prefix}", _NAMESPACES[prefix])
    closing = rdf.lastChild if isinstance(rdf.lastChild, Text) else None
    rdf.insertBefore(document.createTextNode("\n  "), closing)
    rdf.insertBefore(description, closing)
    return description


def _add_array(
    document: Document, description: Element, name: str, kind: str, values: Sequence[str]
) -> None:
    def append(parent: Element, tag: str, indent: int) -> Element:
        parent.appendChild(document.createTextNode("\n" + " " * indent))
        return parent.appendChild(document.createElementNS(_expand(tag)[0], tag))

    if not values:
        return
    array = append(append(description, name, 3), kind, 4)
    for value in values:
        item = append(array, "rdf:li", 5)
        if kind == "rdf:Alt":
            item.setAttribute("xml:lang", "x-default")
        item.appendChild(document.createTextNode(printable(value)))
