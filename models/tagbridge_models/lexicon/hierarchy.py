"""The tree of concepts above a vocabulary (Shi et al. 2006, section 3.1)."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from tagbridge_models.lexicon.lexicon import Lexicon

_ROOT = ""


@dataclass(frozen=True)
class Concept:
    """A node of the tree: a word, as its index in the vocabulary, or a sense above several."""

    sense: str | None
    word: int | None = None
    children: tuple["Concept", ...] = ()

    def words(self) -> list[int]:
        """The words at and below this concept."""
        below = [word for child in self.children for word in child.words()]
        return below if self.word is None else [self.word, *below]


def concept_hierarchy(lexicon: Lexicon, senses: Sequence[str | None]) -> Concept:
    """The tree of the words' senses, without the hypernyms that have only one child.

    Words without a sense hang from the root. Words of one sense are siblings below that sense.
    """
    words_at: defaultdict[str, list[int]] = defaultdict(list)
    for word, sense in enumerate(senses):
        words_at[sense or _ROOT].append(word)
    children = _links(lexicon, [sense for sense in words_at if sense != _ROOT])

    def grow(sense: str) -> Concept:
        below = tuple(grow(child) for child in sorted(children[sense]))
        words = words_at[sense]
        if sense != _ROOT and len(words) == 1:
            return Concept(sense, words[0], below)
        below += tuple(Concept(sense or None, word) for word in words)
        return (
            below[0] if sense != _ROOT and len(below) == 1 else Concept(sense or None, None, below)
        )

    return grow(_ROOT)


def _links(lexicon: Lexicon, senses: Sequence[str]) -> defaultdict[str, set[str]]:
    """Each sense's children. Of several hypernyms, the one above most words is the parent."""
    sizes = Counter(name for sense in senses for name in (sense, *lexicon.ancestors(sense)))
    children: defaultdict[str, set[str]] = defaultdict(set)
    for sense in senses:
        while sense != _ROOT:
            hypernyms = [name for name, steps in lexicon.ancestors(sense).items() if steps == 1]
            parent = max(hypernyms, key=sizes.__getitem__, default=_ROOT)
            children[parent].add(sense)
            sense = parent
    return children
