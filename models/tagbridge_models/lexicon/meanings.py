"""How likely each sense of a word is when the word tags a picture."""

import math
from dataclasses import dataclass

_ANIMALS, _PEOPLE, _PLANTS = 5, 18, 20
# Keyed by the number of WordNet's lexicographer file. The files left out hold abstractions.
_PICTURABILITY = {
    3: 2.5,  # the most general nouns: animal, plant, person, food
    4: 0.5,  # acts
    _ANIMALS: 3.0,
    6: 2.5,  # artifacts
    8: 1.5,  # parts of the body
    11: 0.5,  # events
    13: 2.5,  # food
    14: 1.0,  # groups
    15: 1.5,  # places
    17: 3.0,  # natural objects
    _PEOPLE: 1.5,
    19: 2.0,  # natural phenomena
    _PLANTS: 3.0,
    25: 1.0,  # shapes
    27: 2.0,  # substances
}
_COLOUR = 4.0


@dataclass(frozen=True)
class Meaning:
    """One sense of one word, with what WordNet knows about the pair."""

    sense: str
    rank: int
    """Its place among the word's senses, from 0."""
    uses: int
    """How often the word has this sense in WordNet's sense-tagged corpus."""
    kind: int
    """The number of WordNet's lexicographer file, such as 5 for animals."""
    descendants: int
    proper: bool
    headword: bool
    """Whether this word is the usual name of the sense."""
    borrowed: bool
    """Whether the sense belongs to another form of the word, as timber does to "woods"."""
    colour: bool
    """Whether this is the colour sense of a word that is mostly an adjective, such as "black"."""

    @property
    def living(self) -> bool:
        return self.kind in (_ANIMALS, _PLANTS)

    @property
    def person(self) -> bool:
        return self.kind == _PEOPLE

    @property
    def picturability(self) -> float:
        if self.colour and self.uses:
            return _COLOUR
        return _PICTURABILITY.get(self.kind, 0.0)

    @property
    def plausibility(self) -> float:
        """How likely a picture's tag has this sense, on the scale of log odds.

        WordNet's counts come from prose and not from pictures, so they get little weight.
        """
        return (
            self.picturability
            + 0.4 * math.log1p(self.uses)
            - 0.7 * math.log1p(self.rank)
            + 0.2 * math.log1p(self.descendants)
            + 0.5 * self.headword
            - 0.5 * self.proper * (1 + bool(self.rank))
            - 4.0 * self.borrowed
        )
