"""A labelled folder: `images/` beside `labels.csv`."""

import csv
from dataclasses import dataclass
from pathlib import Path

from tagbridge.errors import InvalidInputError


@dataclass(frozen=True)
class Labelled:
    path: Path
    split: str | None
    category: str | None
    tags: tuple[str, ...]
    captions: tuple[str, ...]


def read_labels(folder: Path) -> list[Labelled]:
    labels = folder / "labels.csv"
    if not labels.is_file():
        raise InvalidInputError(f"{folder} has no labels.csv beside an images folder.")
    with labels.open(newline="", encoding="utf-8-sig") as stream:
        return [
            Labelled(
                folder / "images" / row["image"],
                row.get("split") or None,
                row.get("category") or None,
                tuple(filter(None, row.get("tags", "").split("|"))),
                tuple(filter(None, row.get("captions", "").split("|"))),
            )
            for row in csv.DictReader(stream)
        ]
