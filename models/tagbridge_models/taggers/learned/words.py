"""The words of a `learned` model: all of the zero-shot tagger's, and those that people added."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagbridge_models.arrays import Floats
from tagbridge_models.embedding.boxes import Box
from tagbridge_models.files import ModelFile
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers import siglip
from tagbridge_models.taggers.base import Picture
from tagbridge_models.taggers.siglip.scoring import WordScores
from tagbridge_models.taggers.siglip.selection import Selector
from tagbridge_models.terms import Term


class Reading(NamedTuple):
    """What the zero-shot scorers see in one picture."""

    scores: Sequence[WordScores]

    @property
    def logits(self) -> Floats:
        return np.concatenate([each.logits for each in self.scores])

    def box(self, word: int) -> Box | None:
        first = len(self.scores[0].logits)
        return self.scores[0].box(word) if word < first else self.scores[1].box(word - first)


@dataclass(frozen=True, eq=False)
class Words:
    terms: Sequence[Term]
    scorers: Sequence[siglip.SiglipTagger]
    """The zero-shot tagger as it was, and one for the added words if there are any."""
    selector: Selector
    vectors: Floats
    taught: NDArray[np.intp]
    """The numbers of the terms that people gave or rejected."""
    listed: NDArray[np.intp]
    answered: NDArray[np.intp]

    @classmethod
    def build(
        cls,
        start: siglip.SiglipTagger,
        taught: Sequence[Term],
        vectors: Floats,
        listed: Sequence[int],
        answered: Sequence[int],
        lexicon: Lexicon,
    ) -> "Words":
        """`vectors` has a row for each of `taught`, and `listed` and `answered` index it.

        A taught word is matched to `start` by its key, so a model outlives a change of the
        default vocabulary.
        """
        terms = list(start.terms)
        known = numbers_by_key(terms, lexicon)
        places, added = [], []
        for row, term in enumerate(taught):
            place = known.get(lexicon.key(term.tag), len(terms))
            if place == len(terms):
                added.append(row)
            terms[place : place + 1] = [term]
            places.append(place)
        scorers, every = [start], start.vectors
        if added:
            new = [taught[row] for row in added]
            file = start.to_file()
            manifest = {**file.manifest, "terms": [term.to_dict() for term in new]}
            arrays = {**file.arrays, "vectors": vectors[added]}
            scorers.append(siglip.load(ModelFile(manifest, arrays), lexicon))
            every = np.concatenate([every, vectors[added]])
        selector = Selector.build(terms, every, lexicon, start.zero_shot.centre)
        at = np.array(places, np.intp)
        return cls(tuple(terms), scorers, selector, every, at, at[list(listed)], at[list(answered)])

    @classmethod
    def from_file(
        cls, file: ModelFile, lexicon: Lexicon, start: siglip.SiglipTagger | None
    ) -> "Words":
        manifest = file.manifest
        start = start or siglip.load(ModelFile(manifest["start"], file.arrays), lexicon)
        taught = [Term(**entry) for entry in manifest["taught"]]
        vectors = file.arrays["taught_vectors"].astype(np.float32)
        return cls.build(start, taught, vectors, manifest["listed"], manifest["answered"], lexicon)

    def to_file(self) -> ModelFile:
        start = self.scorers[0].to_file()
        rows = {word: row for row, word in enumerate(self.taught.tolist())}
        manifest: dict[str, Any] = {
            "start": start.manifest,
            "taught": [self.terms[word].to_dict() for word in rows],
            "listed": [rows[word] for word in self.listed.tolist()],
            "answered": [rows[word] for word in self.answered.tolist()],
        }
        vectors = self.vectors[self.taught].astype(np.float16)
        return ModelFile(manifest, {**start.arrays, "taught_vectors": vectors})

    def read(self, picture: Picture) -> Reading:
        return Reading([scorer.word_scores(picture) for scorer in self.scorers])


def numbers_by_key(terms: Sequence[Term], lexicon: Lexicon) -> dict[str, int]:
    return {lexicon.key(term.tag): number for number, term in enumerate(terms)}
