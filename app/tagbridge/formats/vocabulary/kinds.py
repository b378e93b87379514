"""Tells by its content what kind of vocabulary a file is.

Almost any text could pass for a list of words, and would then replace the collection's terms.
So the other kinds of file are recognised first.
"""

import re
from typing import Literal

from tagbridge.errors import UnsupportedFormatError
from tagbridge.formats.images.containers import HEADER_BYTES, recognise
from tagbridge.formats.text import decode_text

FileKind = Literal["json", "turtle", "xml", "table"]
"""`turtle` includes N-Triples. `xml` is any markup, and `table` includes a bare list."""

ACCEPTED = (
    "Send JSON, a list with one word on each line, a table (CSV, TSV or xlsx), "
    "or SKOS as Turtle, RDF/XML or N-Triples."
)

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OTHER_FILES = {
    b"%PDF-": "a PDF",
    b"%!": "PostScript",
    b"{\\rtf": "an RTF document",
    b"#!": "a script",
    b"version https://git-lfs": "a Git LFS pointer",
    b"\x1f\x8b": "a gzip archive",
    b"BZh9": "a bzip2 archive",
    b"\xfd7zXZ": "an xz archive",
    b"7z\xbc\xaf": "a 7-Zip archive",
    b"SQLite format 3": "a database",
}
# What a file's suffix or media type promises. A list of words is none of these.
_PROMISES = {
    "Turtle": (".ttl", ".n3", "text/turtle"),
    "N-Triples": (".nt", "application/n-triples"),
    "RDF/XML": (".rdf", ".owl", ".xml", "application/rdf+xml"),
    "SKOS": (".skos",),
    "JSON": (".json", ".jsonld"),
}
_SAMPLE = 100_000
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
# `[untitled]` and `<containers by form>` are words. Thesauri write guide terms in that way.
_JSON = re.compile(r'\{|\[\s*["{\[]|(\[[-\d\s,.]*\]|null|true|false)\s*\Z')
_TURTLE = re.compile(
    r"""(\#.*[\r\n]\s*)*+
    ( @prefix | @base | prefix\s+[\w.-]*:\s*< | base\s+<[^\s<>]*:
    | (<[^\s<>]*>|_:[^\s<]+|\[\s*+\]?) \s*+ (<[a-z][\w+.-]*:[^\s<>/\#:]*+[/\#:][^\s<>]*+>|a\s+<)
    | (<[^\s<>]*>|[\w-]*:\S+) \s+ (a\s+)?(skos|rdf):\w+ )""",
    re.VERBOSE | re.IGNORECASE,
)
_MARKUP = re.compile(
    r"<[?!]|<(html|head|body)[\s>]|<[\w:-]+\s[^<>]*=\s*[\"']|<.*</[\w:-]+>",
    re.DOTALL | re.IGNORECASE,
)


def kind_of(data: bytes, name: str = "") -> FileKind:
    """Raises UnsupportedFormatError for a file that cannot be a vocabulary.

    `name` is the file's name, or else its media type.
    """
    if data.startswith(_WORKBOOKS):
        return "table"
    if recognise(data[:HEADER_BYTES]):
        raise not_a_vocabulary("an image")
    for start, what in _OTHER_FILES.items():
        if data[:HEADER_BYTES].lstrip().startswith(start):
            raise not_a_vocabulary(what)
    text = decode_text(data).lstrip()[:_SAMPLE]
    if len(_CONTROL.findall(text)) > len(text) / 50:
        raise not_a_vocabulary("a binary file")
    if _TURTLE.match(text):
        return "turtle"
    if _JSON.match(text):
        return "json"
    if _MARKUP.match(text):
        return "xml"
    for promised, endings in _PROMISES.items():
        if name.lower().endswith(endings):
            raise UnsupportedFormatError(
                f"{name[-80:]!r} should be {promised}, but it starts with {text[:60].strip()!r}. "
                "If it was downloaded, the download may have failed. If it is a list or a table, "
                "send it as a .txt or .csv file."
            )
    return "table"


def not_a_vocabulary(what: str) -> UnsupportedFormatError:
    return UnsupportedFormatError(f"This is {what}, not a vocabulary. {ACCEPTED}")
