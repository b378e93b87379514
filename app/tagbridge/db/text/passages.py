"""The texts by which an item can be found."""

from collections.abc import Callable, Container, Iterator, Sequence
from functools import lru_cache
from posixpath import splitext
from typing import NamedTuple

from tagbridge.db.items import Item
from tagbridge.db.text.words import words
from tagbridge.db.views import View
from tagbridge.fields.values import flatten, is_title

_CREATORS = frozenset(
    words(
        "artist artists author authors creator creators maker painter photographer byline "
        "artiste artista auteur autor autore fotograf künstler kunstenaar urheber vervaardiger"
    )
)
_BESIDE_CREATOR = frozenset(words("alpha dc display first full last name names primary sort"))


class Field(NamedTuple):
    name: str
    is_metadata: bool = True

    @property
    def is_title(self) -> bool:
        return is_title(self.name)

    @property
    def is_creator(self) -> bool:
        """True for "Artist Display Name", and false for "Artist Nationality"."""
        rest = _key_words(self.name) - _BESIDE_CREATOR
        return bool(rest) and rest <= _CREATORS

    def is_hidden(self, view: View) -> bool:
        return (self.is_metadata or self == FILE_NAME) and view.hides(self.name)


TITLE, TEXT = Field("title", False), Field("text", False)
ID, FILE_NAME, FOLDER = Field("id", False), Field("file_name", False), Field("folder", False)
TAGS = Field("tags", False)


def passages(
    item: Item, broader: Sequence[str] = (), private: Container[str] = ()
) -> Iterator[tuple[Field, str]]:
    """A phrase must stand within one passage, so each entry of a list such as `ink|chalk` is one.

    `broader` are the levels above the item's tags, such as "France" above "Paris". The values of
    `private` keys are not searched.
    """
    if item.title:
        yield TITLE, item.title
    if item.text:
        yield TEXT, item.text
    yield from metadata_passages(item, lambda key: key not in private)
    for level in broader:
        yield TAGS, level
    for folder in item.own_id.split("/")[:-1]:
        yield FOLDER, folder
    for field, name in ((FILE_NAME, item.file_name), (ID, item.own_id)):
        # People type a file's name with or without its extension, and both must match it whole.
        for form in dict.fromkeys((name, splitext(name)[0]) if name else ()):
            yield field, form


def metadata_passages(item: Item, is_wanted: Callable[[str], bool]) -> Iterator[tuple[Field, str]]:
    """Those of the keys that are wanted."""
    for key, text in flatten("", item.metadata):
        if is_wanted(key) and text:
            field = Field(key)
            for entry in text.split("|"):
                yield field, entry


@lru_cache(maxsize=4096)
def _key_words(key: str) -> frozenset[str]:
    return frozenset(words(key))
