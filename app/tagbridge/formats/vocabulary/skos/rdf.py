"""Parses RDF with rdflib, without opening any file or address that the text names."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any, Literal, Self
from xml.parsers import expat

from rdflib import RDF, Graph, URIRef
from rdflib.term import Node

from tagbridge.errors import DamagedFileError, InvalidInputError
from tagbridge.formats.text import decode_text
from tagbridge.formats.vocabulary.kinds import not_a_vocabulary

Syntax = Literal["turtle", "xml"]

BASE = "https://tagbridge.invalid/"
"""Relative URIs are resolved against this. rdflib would use the server's working folder."""


class Statements(Graph):
    """A parser's target that keeps only the wanted properties, and only counts the others.

    A full graph indexes every statement three times, which for a large thesaurus takes gigabytes.
    """

    def __init__(self, wanted: Collection[URIRef]) -> None:
        super().__init__()
        self.by_property: dict[Node, defaultdict[Node, list[Node]]] = {
            name: defaultdict(list) for name in wanted
        }
        self.unused: Counter[Node] = Counter()

    def add(self, triple: tuple[Node, Node, Node]) -> Self:
        subject, name, value = triple
        if (values := self.by_property.get(name)) is None:
            self.unused[name] += 1
        else:
            values[subject].append(value)
        return self

    def of(self, subject: Node, name: URIRef) -> list[Node]:
        return self.by_property[name].get(subject, [])


def parse(data: bytes, syntax: Syntax, wanted: Collection[URIRef]) -> Statements:
    """Only these two syntaxes are offered: JSON-LD, for one, downloads the contexts it names."""
    if syntax == "xml":
        _check_xml(data := data.lstrip(b" \t\r\n"))
    statements = Statements(wanted)
    try:
        source = data if syntax == "xml" else decode_text(data)
        statements.parse(data=source, format=syntax, publicID=BASE)
    except MemoryError:
        raise
    except Exception as error:
        # On damaged input, rdflib's parsers raise anything from IndexError to AssertionError.
        cause = " ".join(str(error).split())[:300] if syntax == "xml" else _turtle_fault(error)
        name = "RDF/XML" if syntax == "xml" else "Turtle or N-Triples"
        raise DamagedFileError(f"The file is not valid {name}: {cause}") from error
    return statements


def _turtle_fault(error: Exception) -> str:
    """The line and the reason. rdflib's own message quotes the file as Python bytes."""
    advice = "Check that the file is complete."
    if found := re.match(r"at line (\d+) of .*\nBad syntax \((.*?)\) at \^", str(error)):
        return f"{found[2][:200]}, near line {found[1]}. {advice}"
    return f"a statement is damaged or cut short. {advice}"


def _check_xml(data: bytes) -> None:
    """Refuse markup that is not RDF, and entities that stand for files or for much text.

    Short internal entities are allowed, because ontology editors abbreviate URIs with them.
    """
    parser = expat.ParserCreate(namespace_separator=" ")
    is_rdf = False

    def check_entity(name: str, _: bool, value: str | None, *__: Any) -> None:
        if value is None:
            raise InvalidInputError(
                f"The XML entity {name[:80]!r} stands for another file or address, and those "
                "are never opened. Save the thesaurus as one file."
            )
        if len(value) > 200 or "&" in value:
            raise InvalidInputError(
                f"The XML entity {name[:80]!r} is over 200 characters or holds another entity. "
                "Save the thesaurus without entities, or as Turtle."
            )

    def check_namespace(_: str | None, uri: str | None) -> None:
        nonlocal is_rdf
        is_rdf |= uri == str(RDF)

    parser.EntityDeclHandler = check_entity
    parser.StartNamespaceDeclHandler = check_namespace
    try:
        parser.Parse(data, True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        if is_rdf or str(RDF).encode() in data:
            raise DamagedFileError(f"The file is not valid RDF/XML: {error}.") from error
    if not is_rdf:
        raise not_a_vocabulary("a web page or XML without RDF")
