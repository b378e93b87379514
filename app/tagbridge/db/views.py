"""What a caller may see of a collection.

A request's view travels with its database connections, so the code that reads rows can apply it
and no route has to.
"""

import unicodedata
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import Connection


@dataclass(frozen=True)
class View:
    """It can be a cache's key. The default hides nothing."""

    restricted: bool = False
    """True for all who may not write. They see no history, and not who stated what."""
    filter: tuple[str, ...] = ()
    """Conditions as search takes them. Only pictures that meet all of them are seen."""
    hidden_fields: tuple[str, ...] = ()
    hides_private: bool = False
    """Whether the GPS positions that were read from files are hidden."""
    min_confidence: float = 0
    """Machine tags below it are hidden."""

    def hides(self, key: str, *, private: bool = False) -> bool:
        """Whether a metadata field is hidden. Hiding `donor` also hides `Donor.name`.

        `private` says that this value is a GPS position from a file. Another picture may have a
        position from a catalogue under the same key, and that one is shown.
        """
        if private and self.hides_private:
            return True
        if not self._hidden:
            return False
        parts = _folded(key).split(".")
        return any(".".join(parts[:end]) in self._hidden for end in range(1, len(parts) + 1))

    @cached_property
    def _hidden(self) -> frozenset[str]:
        return frozenset(map(_folded, self.hidden_fields))


EVERYTHING = View()


def view_of(connection: Connection) -> View:
    view: View = connection.get_execution_options().get("view", EVERYTHING)
    return view


def _folded(key: str) -> str:
    parts = unicodedata.normalize("NFKC", key).casefold().split(".")
    return ".".join(part.strip() for part in parts)
