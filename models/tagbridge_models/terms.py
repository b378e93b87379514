"""Vocabulary entries."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Assign = Literal["auto", "review", "never"]
"""Whether a term may become a machine tag, is only offered for review, or is left to people."""

LANGUAGE_PATTERN = r"[A-Za-z]{2,8}(?:-[A-Za-z0-9]{1,8})*"
"""A language tag, such as `de` or `pt-BR`."""


@dataclass(frozen=True, repr=False)
class Term:
    """One word of a vocabulary, with its one WordNet sense (such as `tiger.n.02`), if any."""

    tag: str
    synset: str | None = None
    synonyms: tuple[str, ...] = ()
    parent: str | None = None
    """The first of `parents`. Giving either one fills in the other."""
    description: str | None = None
    uri: str | None = None
    parents: tuple[str, ...] = ()
    labels: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    """The term's names by language tag, such as `de`, with the preferred name first."""
    assign: Assign | None = None
    """None leaves it to the default for this word."""

    def __post_init__(self) -> None:
        parents = tuple(dict.fromkeys(filter(None, (self.parent, *self.parents))))
        labels = {language: tuple(names) for language, names in self.labels.items() if names}
        object.__setattr__(self, "synonyms", tuple(self.synonyms))
        object.__setattr__(self, "parent", parents[0] if parents else None)
        object.__setattr__(self, "parents", parents)
        object.__setattr__(self, "labels", labels)

    @property
    def other_names(self) -> tuple[str, ...]:
        """Its synonyms, then its labels in every language."""
        return (*self.synonyms, *(name for names in self.labels.values() for name in names))

    def label(self, language: str) -> str | None:
        """Its preferred name in that language, if it has one."""
        found = best_language(language, self.labels)
        return self.labels[found][0] if found else None

    def to_dict(self) -> dict[str, Any]:
        """The stored form, which `Term(**stored)` reads back.

        `parents`, `labels` and `assign` are left out when they add nothing. Model versions and
        the names of stored vectors are digests of this form, so it must not change for a term
        that does not use them.
        """
        stored = dict(vars(self))
        if len(self.parents) < 2:
            del stored["parents"]
        for name in ("labels", "assign"):
            if not stored[name]:
                del stored[name]
        return stored

    def __repr__(self) -> str:
        return f"Term({', '.join(f'{name}={value!r}' for name, value in self.to_dict().items())})"


def ancestors(start: str, parents_of: Callable[[str], Iterable[str]]) -> dict[str, int]:
    """Everything above `start`, nearest first, with the fewest steps up to it. Cycles are safe."""
    steps = {start: 0}
    queue = [start]
    for word in queue:
        for parent in parents_of(word):
            if parent not in steps:
                steps[parent] = steps[word] + 1
                queue.append(parent)
    del steps[start]
    return steps


def best_language(wanted: str, available: Iterable[str]) -> str | None:
    """The language itself if it is available, else its closest variety: `de` for `de-CH`.

    The available language tags are in lower case.
    """
    wanted = wanted.lower()
    main = wanted.partition("-")[0]
    varieties = [language for language in available if language.partition("-")[0] == main]
    return wanted if wanted in varieties else min(varieties, default=None)
