"""XMP's RDF as properties that can be read and replaced, leaving all others as they are.

This is written on Python's own XML parser because the XMP libraries need Exempi or Exiv2, which
are a system library and GPL software.
"""

from collections.abc import Iterator, Sequence
from typing import Literal, TypeAlias
from xml.dom.minidom import Document, Element, Node, Text
from xml.parsers.expat import ExpatError
from xml.sax.saxutils import escape

from defusedxml import minidom

from tagbridge.errors import DamagedFileError, UnsupportedFormatError
from tagbridge.formats.text import decode_text, printable

ArrayKind: TypeAlias = Literal["Bag", "Seq", "Alt"]

_NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "aux": "http://ns.adobe.com/exif/1.0/aux/",
    "exifEX": "http://cipa.jp/exif/1.0/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "MicrosoftPhoto": "http://ns.microsoft.com/photo/1.0/",
    "MP": "http://ns.microsoft.com/photo/1.2/",
    "MPRI": "http://ns.microsoft.com/photo/1.2/t/RegionInfo#",
    "MPReg": "http://ns.microsoft.com/photo/1.2/t/Region#",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "mediapro": "http://ns.iview-multimedia.com/mediapro/1.0/",
    "acdsee": "http://ns.acdsee.com/iptc/1.0/",
    "tagbridge": "urn:tagbridge:xmp:1.0/",
}
# Windows writes its namespace both with and without the last slash.
_PREFIXES = {uri.rstrip("/"): prefix for prefix, uri in _NAMESPACES.items()}
_RDF = _NAMESPACES["rdf"]
_ARRAYS = ("rdf:Bag", "rdf:Seq", "rdf:Alt")
_EMPTY = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="{_RDF}">
 </rdf:RDF>
</x:xmpmeta>""".encode()


class Properties:
    """The properties of the picture, or the fields of one structure such as a face region."""

    def __init__(self, holders: Sequence[Element]) -> None:
        self._attributes: dict[str, list[Node]] = {}
        self._elements: dict[str, list[Element]] = {}
        for holder in holders:
            for attribute in holder.attributes.values():
                self._attributes.setdefault(_name(attribute), []).append(attribute)
            for element in _children(holder):
                self._elements.setdefault(_name(element), []).append(element)

    def __contains__(self, name: str) -> bool:
        return name in self._attributes or name in self._elements

    def values(self, name: str) -> list[str]:
        """A property may be an attribute, an element or an array. The default language leads."""
        values = [attribute.nodeValue or "" for attribute in self._attributes.get(name, ())]
        for item in sorted(self._items(name), key=_is_translation):
            text = "".join(node.data for node in item.childNodes if isinstance(node, Text))
            values += [text] if text.strip() else _structure(item).values("rdf:value")
        return [value.strip() for value in values if value.strip()]

    def value(self, *names: str) -> str:
        """The first value of the first of these properties that has one."""
        return next((value for name in names for value in self.values(name)), "")

    def structures(self, name: str, *inner: str) -> list["Properties"]:
        """The structures in a property, or in the fields `inner` below it."""
        found = [_structure(item) for item in self._items(name)]
        return [s for outer in found for s in outer.structures(*inner)] if inner else found

    def _items(self, name: str) -> Iterator[Element]:
        for element in self._elements.get(name, ()):
            arrays = [child for child in _children(element) if _name(child) in _ARRAYS]
            yield from (
                (item for array in arrays for item in _children(array)) if arrays else [element]
            )


class XmpDocument:
    def __init__(self, data: bytes = _EMPTY) -> None:
        """Raises `DamagedFileError` if `data` is not XMP."""
        try:
            text = printable(decode_text(data))
            self._document: Document = minidom.parseString(text, forbid_dtd=True)
            self._rdf = self._document.getElementsByTagNameNS(_RDF, "RDF")[0]
        except (
            ExpatError,
            ValueError,
            IndexError,
            RecursionError,
            UnsupportedFormatError,
        ) as error:
            cause = "it has no rdf:RDF element" if isinstance(error, IndexError) else error
            raise DamagedFileError(f"The XMP is damaged ({cause}). Repair or remove it.") from error
        self.properties = Properties(_children(self._rdf))
        """As they were read. Later changes do not show here."""
        self._unchanged: bytes | None = data
        self._ours: Element | None = None
        self._namespaces = dict(_NAMESPACES)

    def set_array(self, name: str, kind: ArrayKind, values: Sequence[str]) -> None:
        """Replace a property. Without values, remove it."""
        if list(values) == self.properties.values(name):
            return
        self._remove(name)
        if values:
            array = self._append(self._new_property(name), f"rdf:{kind}", 4)
            for value in values:
                item = self._append(array, "rdf:li", 5)
                if kind == "Alt":
                    item.setAttribute("xml:lang", "x-default")
                item.appendChild(self._document.createTextNode(printable(value)))

    def set_text(self, name: str, value: str) -> None:
        if value != self.properties.value(name):
            self._remove(name)
            self._new_property(name).appendChild(self._document.createTextNode(printable(value)))

    def to_bytes(self) -> bytes:
        """Descriptions that have become empty are left out, so that the file does not grow."""
        if self._unchanged:
            return self._unchanged
        for description in _children(self._rdf):
            names = [attribute.name for attribute in description.attributes.values()]
            if not _children(description) and all(n.startswith(("xmlns", "rdf:")) for n in names):
                _detach(description)
        if self._ours and isinstance(self._ours.lastChild, Element):
            self._ours.appendChild(self._document.createTextNode("\n  "))
        body = "\n".join("".join(_markup(node)) for node in self._document.childNodes)
        return f'<?xml version="1.0" encoding="utf-8"?>\n{body}\n'.encode()

    def _remove(self, name: str) -> None:
        self._unchanged = None
        for description in _children(self._rdf):
            for attribute in list(description.attributes.values()):
                if _name(attribute) == name:
                    description.removeAttributeNode(attribute)
            for element in _children(description):
                if _name(element) == name:
                    # Its replacement keeps the file's spelling of the namespace.
                    self._namespaces[name.partition(":")[0]] = element.namespaceURI or ""
                    _detach(element)

    def _new_property(self, name: str) -> Element:
        """It goes into a description of our own, where no prefix can clash with the file's."""
        if self._ours is None:
            abouts = (old.getAttributeNS(_RDF, "about") for old in _children(self._rdf))
            self._ours = self._document.createElementNS(_RDF, "rdf:Description")
            self._ours.setAttribute("rdf:about", next(filter(None, abouts), ""))
            self._ours.setAttribute("xmlns:rdf", _RDF)
            closing = self._rdf.lastChild if isinstance(self._rdf.lastChild, Text) else None
            self._rdf.insertBefore(self._document.createTextNode("\n  "), closing)
            self._rdf.insertBefore(self._ours, closing)
        prefix = name.partition(":")[0]
        self._ours.setAttribute(f"xmlns:{prefix}", self._namespaces[prefix])
        return self._append(self._ours, name, 3)

    def _append(self, parent: Element, name: str, indent: int) -> Element:
        parent.appendChild(self._document.createTextNode("\n" + " " * indent))
        namespace = self._namespaces[name.partition(":")[0]]
        return parent.appendChild(self._document.createElementNS(namespace, name))


def _name(node: Node) -> str:
    """A node's name with the usual prefix, whichever one the file chose."""
    return f"{_PREFIXES.get((node.namespaceURI or '').rstrip('/'))}:{node.localName}"


def _children(parent: Element) -> list[Element]:
    return [node for node in parent.childNodes if isinstance(node, Element)]


def _is_translation(item: Element) -> bool:
    return item.getAttribute("xml:lang") != "x-default"


def _structure(item: Element) -> Properties:
    """A structure's fields stand on the element itself, or on a description inside it."""
    return Properties([item, *(c for c in _children(item) if _name(c) == "rdf:Description")])


def _detach(element: Element) -> None:
    """Take an element out together with its indentation."""
    parent, before = element.parentNode, element.previousSibling
    assert isinstance(parent, Element)
    if isinstance(before, Text) and before.data.isspace():
        parent.removeChild(before)
    parent.removeChild(element)


def _markup(root: Node) -> Iterator[str]:
    """minidom's `toxml` leaves line breaks in attributes bare, so that they read as spaces."""
    pending: list[Node | str] = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            yield node
        elif isinstance(node, Text):
            yield escape(node.data, {"\r": "&#xD;"})
        elif isinstance(node, Element):
            pairs = (f" {name}={_quoted(value)}" for name, value in node.attributes.items())
            yield f"<{node.tagName}{''.join(pairs)}{'>' if node.childNodes else '/>'}"
            if node.childNodes:
                pending += [f"</{node.tagName}>", *reversed(node.childNodes)]
        else:
            yield node.toxml()


def _quoted(value: str) -> str:
    escaped = escape(value, {'"': "&quot;", "\n": "&#xA;", "\r": "&#xD;", "\t": "&#x9;"})
    return f'"{escaped}"'
