"""Reading a labelled folder: `images/` beside `labels.csv`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from tagbridge.errors import InvalidInputError, TagbridgeError
from tagbridge.evaluation.datasets import SPLITS, Labelled
from tagbridge.formats.images import decode
from tagbridge.formats.tables import Table, read_rows, split_lists, to_table
from tagbridge_models.arrays import Pixels
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers.base import Example, Picture

_COLUMNS = ("image", "split", "category", "tags", "captions")


def read_labels(folder: Path, lexicon: Lexicon) -> list[Labelled]:
    """Equal tags come back in their commonest spelling."""
    columns = read_columns(folder / "labels.csv", _COLUMNS)
    rows = zip(
        columns["image"],
        columns["split"],
        columns["category"],
        split_lists(columns["tags"]),
        columns["captions"],
        strict=True,
    )
    entries = [
        Labelled(
            name,
            folder / "images" / name,
            split.lower() or None,
            category or None,
            tags,
            tuple(filter(None, map(str.strip, captions.split("|")))),
        )
        for name, split, category, tags, captions in rows
    ]
    for entry in entries:
        if not entry.path.is_file():
            raise InvalidInputError(
                f"labels.csv names {entry.id!r}, which is not in {folder}/images."
            )
        if entry.split not in (None, *SPLITS):
            raise InvalidInputError(
                f"The split of {entry.id!r} is {entry.split!r}. Use {', '.join(SPLITS)}."
            )
    spelling: dict[str, str] = {}
    for tag, _ in Counter(tag for entry in entries for tag in entry.tags).most_common():
        spelling.setdefault(lexicon.key(tag), tag)
    return [
        replace(entry, tags=tuple(dict.fromkeys(spelling[lexicon.key(t)] for t in entry.tags)))
        for entry in entries
    ]


def read_columns(path: Path, names: Sequence[str]) -> dict[str, list[str]]:
    """The named columns of a table about images. One that is missing comes back blank."""
    if not path.is_file():
        raise InvalidInputError(f"There is no {path}. See docs/evaluation.md for the layout.")
    table = to_table(read_rows(path.read_bytes()), names)
    if not table.find({"image"}) or not table.rows:
        raise InvalidInputError(f"{path} needs a column `image` and at least one row.")
    return {name: _column(table, name) for name in names}


def pixels_of(entry: Labelled) -> Pixels:
    try:
        return decode(entry.path).pixels
    except TagbridgeError as error:
        raise type(error)(f"{entry.path}: {error}") from error


def pixel_examples(entries: Sequence[Labelled]) -> list[Example]:
    return [Example(partial(_picture, entry), entry.tags, entry.category) for entry in entries]


def _picture(entry: Labelled) -> Picture:
    return Picture(pixels_of(entry))


def _column(table: Table, name: str) -> list[str]:
    found = table.find({name})
    return [cell.strip() for cell in table.column(found[0])] if found else [""] * len(table.rows)
