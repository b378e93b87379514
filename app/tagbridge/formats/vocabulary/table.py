"""Reads a vocabulary from a table, or from a bare list of words."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from http import HTTPStatus
from typing import cast, get_args

from tagbridge.errors import InvalidInputError
from tagbridge.formats.tables import Row, Table, heading, read_sheets, split_lists, to_table
from tagbridge.formats.text import distinct, fold
from tagbridge.formats.vocabulary.contents import VocabularyFile
from tagbridge.formats.vocabulary.kinds import ACCEPTED
from tagbridge_models.terms import LANGUAGE_PATTERN, Assign, Term

_TAG_HEADINGS = ("tag", "tags", "term", "terms", "keyword", "keywords")
# Each field's headings, which include those of the web page's editor.
_HEADINGS = {
    "tag": (*_TAG_HEADINGS, "preferred term", "pref label"),
    "synonyms": ("synonyms", "synonym", "alt label", "alt labels", "use for", "used for", "uf"),
    "parents": ("parent", "parents", "broader term", "broader terms", "broader", "bt"),
    "synset": ("synset", "word net sense", "wordnet sense", "sense"),
    "description": ("description", "what it looks like"),
    "uri": ("uri", "url"),
    "labels": ("labels", "other languages"),
    "assign": ("assign", "machine tag"),
    "blocked": ("blocked",),
}
_FIELDS = {name: field for field, names in _HEADINGS.items() for name in names}
_LABEL_HEADING = re.compile(
    r"(?:pref ?)?labels?[\s_:@.(\[-]+([a-z]{2,3}(?:[-_][a-z0-9]{2,8})*)[)\]]?", re.IGNORECASE
)
_LABEL = re.compile(rf"({LANGUAGE_PATTERN})\s*:\s*(.+)")
_ASSIGN_ON_THE_PAGE = {"default": "", "allowed": "auto", "after review": "review"}
_YES = ("yes", "y", "true", "1", "x")
_NO = ("", "no", "n", "false", "0")
# A line of code or of settings, a sentence, or mere punctuation.
_NO_WORD = re.compile(r".*[{};:]|.*( = |: |://).*|\w+=\S.*|(\S+\s+){9}.*|[-=*#_.`()\[\]\s]+")
# What a failed download leaves. Without its number, a status such as "Conflict" is a word.
_FAILURES = [status.phrase for status in HTTPStatus if status >= HTTPStatus.BAD_REQUEST]
_SERVER_ERROR = re.compile(
    rf"(error|http\S*)?\W*[45]\d\d\W+(page |file )?({'|'.join(_FAILURES)})\W*"
    rf"|(\w+ )?({'|'.join(phrase for phrase in _FAILURES if ' ' in phrase)})\W*"
    r"|(forbidden|unauthorized|access denied|error\W*[45]\d\d)\W*",
    re.IGNORECASE,
)


def read_table(data: bytes) -> VocabularyFile:
    """A `blocked` cell says yes or no about the tag of its row, or holds words to block."""
    sheet, *others = read_sheets(data)
    if _has_header(sheet.rows):
        table = to_table(sheet.rows, _HEADINGS["tag"])
        found = _read_columns(table)
        found.warn("Rows that are not terms were left out", (row for row, _ in table.problems))
    else:
        comments = {row.number for row in sheet.rows if row.cells[0].startswith("# ")}
        rows = [row for row in sheet.rows if row.number not in comments]
        found = VocabularyFile(_read_list(rows), blocked=[])
        found.warn("Comments were left out", (f"row {number}" for number in sorted(comments)))
    found.warn("These formulas have no saved result", (cell for cell, _ in sheet.problems))
    unread = (repr(other.name) for other in others if other.rows)
    found.warn(f"Only the sheet {sheet.name!r} was read. These were not", unread)
    if not found.terms and not found.blocked:
        raise InvalidInputError("The vocabulary has no words. Give one on each line.")
    return found


def read_vocabulary(data: bytes) -> tuple[list[Term], list[str]]:
    """Only the terms and the blocked words of a table."""
    found = read_table(data)
    return found.terms, found.blocked or []


def _has_header(rows: Sequence[Row]) -> bool:
    """In a bare list, `tag` or `parent` below the first line is a word like any other."""
    for position, row in enumerate(rows):
        names = [heading(cell) for cell in row.cells if cell]
        if any(name in _HEADINGS["tag"] for name in names) and (position == 0 or len(names) > 1):
            return True
    return False


def _read_list(rows: Sequence[Row]) -> list[Term]:
    wide = next((row for row in rows if sum(map(bool, row.cells)) > 1), None)
    if wide and len(rows) > 1:
        raise InvalidInputError(
            f"Row {wide.number} has several cells, but no column is headed 'tag'. Add a header "
            f"({', '.join(_HEADINGS)}), or put quotes around a word with a comma."
        )
    words = distinct(cell for row in rows for cell in row.cells)
    odd = [word for word in words if _NO_WORD.fullmatch(word[:300])]
    if len(words) == 1 and _SERVER_ERROR.fullmatch(words[0][:300]):
        odd = list(words)
    if len(odd) * 3 > len(words):
        raise InvalidInputError(
            f"This does not look like a list of words: it has lines such as {odd[0][:60]!r}. "
            f"{ACCEPTED} If these really are your terms, add a first line that says: tag"
        )
    return [Term(word) for word in words]


def _read_columns(table: Table) -> VocabularyFile:
    found = VocabularyFile()
    columns, languages = _match_columns(table, found)
    blank = [""] * len(table.rows)
    cells = {name: table.column(columns[name]) if name in columns else blank for name in _HEADINGS}
    synonyms, blocks = split_lists(cells["synonyms"]), split_lists(cells["blocked"])
    translations = [(language, split_lists(table.column(at))) for language, at in languages]
    tags = {fold(tag) for tag in cells["tag"]}
    blocked: list[str] = []
    without_tag = []
    for at, row in enumerate(table.rows):
        cell = {name: column[at] for name, column in cells.items()}
        tag, answer = " ".join(cell["tag"].split()), fold(" ".join(blocks[at]))
        lists_words = answer not in _YES and answer not in _NO
        if lists_words:
            blocked.extend(blocks[at])
        if not tag:
            if sum(map(bool, row.cells)) > lists_words:
                without_tag.append(row.number)
        elif answer in _YES:
            blocked.append(tag)
        else:
            labels = [(language, name) for language, names in translations for name in names[at]]
            term = Term(
                tag,
                synset=cell["synset"] or None,
                synonyms=synonyms[at],
                parents=_parents(cell["parents"], tags),
                description=" ".join(cell["description"].split()) or None,
                uri=cell["uri"] or None,
                labels=_by_language([*labels, *_labels(cell["labels"], row)]),
                assign=_assign(cell["assign"], row),
            )
            found.terms.append(term)
    found.blocked = list(distinct(blocked))
    found.warn("Rows without a tag were left out", (f"row {number}" for number in without_tag))
    return found


def _match_columns(
    table: Table, found: VocabularyFile
) -> tuple[dict[str, int], list[tuple[str, int]]]:
    """The column of each field, and the columns of labels with their languages."""
    columns: dict[str, int] = {}
    languages, unused = [], []
    for at, name in enumerate(table.header):
        # A hint in brackets, as in "Synonyms (a; b)", is no part of the heading.
        field = _FIELDS.get(heading(name.partition("(")[0]))
        if label := _LABEL_HEADING.fullmatch(name):
            languages.append((label[1].replace("_", "-"), at))
        elif field and field not in columns:
            columns[field] = at
        elif any(table.column(at)):
            unused.append(repr(name))
    found.warn(
        f"A vocabulary has one column each for {', '.join(_HEADINGS)}, and columns such as "
        "'label de'. These columns were not used",
        unused,
    )
    return columns, languages


def _parents(cell: str, tags: Collection[str]) -> tuple[str, ...]:
    """A comma is part of a name, as in "Paris, France", unless it joins tags of this table."""
    if fold(cell) in tags:
        return distinct([cell])
    by_commas = distinct(cell.split(","))
    if all(fold(part) in tags for part in by_commas):
        return by_commas
    return distinct(re.split(r"[|;\r\n]", cell))


def _labels(cell: str, row: Row) -> Iterable[tuple[str, str]]:
    for part in distinct(re.split(r"[|;\r\n]", cell)):
        if not (label := _LABEL.fullmatch(part)):
            raise InvalidInputError(
                f"The label {part[:80]!r} in row {row.number} names no language. "
                "Write labels as in: de: Kranich; fr: grue"
            )
        yield label[1], label[2]


def _by_language(labels: Iterable[tuple[str, str]]) -> dict[str, tuple[str, ...]]:
    names = defaultdict(list)
    for language, name in labels:
        names[language.lower()].append(name)
    return {language: distinct(found) for language, found in names.items()}


def _assign(cell: str, row: Row) -> Assign | None:
    cell = _ASSIGN_ON_THE_PAGE.get(fold(cell), cell)
    if cell and fold(cell) not in get_args(Assign):
        raise InvalidInputError(
            f"Row {row.number} has {cell[:80]!r} for assign. Use auto, review or never, "
            "or leave it empty."
        )
    return cast(Assign, fold(cell)) or None
