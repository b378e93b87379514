"""A trained `learned` model: the zero-shot tagger with corrections for the taught words."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit

from tagbridge_models.arrays import Floats
from tagbridge_models.errors import ModelUnavailableError
from tagbridge_models.files import ModelFile
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers.base import Annotation, Picture, ScoredTag, StorableTagger, TaggerInfo
from tagbridge_models.taggers.common import embedding_of, version_of
from tagbridge_models.taggers.learned import first_format
from tagbridge_models.taggers.learned.answers import Correction
from tagbridge_models.taggers.learned.constants import Constants
from tagbridge_models.taggers.learned.lists import Lists
from tagbridge_models.taggers.learned.words import Words
from tagbridge_models.taggers.siglip import SiglipTagger
from tagbridge_models.taggers.siglip.selection import MOST_TAGS
from tagbridge_models.terms import Term

NAME = "learned"
FORMAT = 2
_ESTABLISHED = 3
"""With this many examples a word is given even beside a word that nearly repeats it."""


@dataclass(frozen=True, eq=False)
class Model:
    words: Words
    lists: Lists | None
    correction: Correction
    examples: NDArray[np.intp]
    """For each taught word, the number of pictures that people gave it to."""
    constants: Constants

    def before_answers(
        self, embedding: Floats, zero_shot: Floats, left_out: Floats | None = None
    ) -> Floats:
        logits, listed = zero_shot.copy(), self.words.listed
        if self.lists:
            logits[listed] = self.lists.logits(embedding, zero_shot[listed], left_out)
        return logits

    def answer_shifts(self, embedding: Floats, logits: Floats) -> Floats:
        shifts, answered = np.zeros_like(logits), self.words.answered
        shifts[answered] = self.correction.shifts(embedding, logits[answered])
        return shifts

    def choose(self, logits: Floats, limit: int | None, blocked: Container[str]) -> list[int]:
        """The numbers of the words to give, by falling log-odds."""
        if limit is None:
            worth, least, wanted = logits - self._bars, 0.0, MOST_TAGS
        else:
            worth, least, wanted = self._worth(logits), -np.inf, limit
        chosen = set(self.words.selector.choose(worth, limit=limit, blocked=blocked))
        established = self._established[worth[self._established] >= least].tolist()
        chosen.update(word for word in established if self.words.terms[word].tag not in blocked)
        best = sorted(chosen, key=lambda word: (-worth[word], word))[:wanted]
        return sorted(best, key=lambda word: (-logits[word], word))

    @cached_property
    def _established(self) -> NDArray[np.intp]:
        return self.words.taught[self.examples >= _ESTABLISHED]

    @cached_property
    def _bars(self) -> Floats:
        bars = np.zeros(len(self.words.terms), np.float32)
        if self.lists:
            examples = self.lists.examples
            bars[self.words.listed] = self.constants.listed_bar * examples / (examples + 3)
        bars[self.words.answered] = np.minimum(bars[self.words.answered], self.correction.bars)
        return bars

    def _worth(self, logits: Floats) -> Floats:
        """Under a limit, the catalogue's own words come first, and rare ones before common ones."""
        if self.lists is None:
            return logits
        unused, start = np.log(self.lists.novelty), self.words.scorers[0]
        if start.vectors is not start.zero_shot.field:
            unused = max(unused, self.constants.unused_term)
        bonus = np.full(len(logits), unused, np.float32)
        bonus[self._established] = 0
        frequency = np.log(self.lists.examples) + self.lists.lifts
        bonus[self.words.listed] = -self.constants.rarity * frequency
        return np.asarray(log_expit(logits) + bonus)


@dataclass(frozen=True, eq=False)
class LearnedTagger:
    info: TaggerInfo
    model: Model
    file: ModelFile

    @property
    def terms(self) -> Sequence[Term]:
        return self.model.words.terms

    @property
    def vectors(self) -> Floats:
        """One unit text vector per term."""
        return self.model.words.vectors

    def scores(self, picture: Picture) -> Floats:
        """Each term's log-odds."""
        return self._logits(picture, self.model.words.read(picture).logits)[0]

    def annotate(
        self, picture: Picture, *, limit: int | None = None, blocked: Container[str] = ()
    ) -> Annotation:
        reading = self.model.words.read(picture)
        logits, parts = self._logits(picture, reading.logits)
        return Annotation(
            tuple(
                ScoredTag(
                    self.terms[word].tag,
                    float(expit(logits[word])),
                    self.terms[word].synset,
                    {name: float(values[word]) for name, values in parts.items()},
                    reading.box(word),
                )
                for word in self.model.choose(logits, limit, blocked)
            )
        )

    def to_file(self) -> ModelFile:
        return self.file

    def _logits(self, picture: Picture, zero_shot: Floats) -> tuple[Floats, Mapping[str, Floats]]:
        """The log-odds, and their summands."""
        embedding = embedding_of(picture)
        listed = self.model.before_answers(embedding, zero_shot)
        shifts = self.model.answer_shifts(embedding, listed)
        return listed + shifts, {
            "zero_shot": zero_shot,
            "examples": listed - zero_shot + np.maximum(shifts, 0),
            "rejections": np.minimum(shifts, 0),
        }


def load(file: ModelFile, lexicon: Lexicon, start: SiglipTagger | None = None) -> StorableTagger:
    """`start` saves building the zero-shot tagger that the file holds."""
    manifest, arrays = file.manifest, file.arrays
    if manifest.get("name") != NAME:
        raise ModelUnavailableError(f"The file is not a `{NAME}` model. Train it again.")
    info = TaggerInfo(
        NAME,
        version_of(file),
        manifest["training_data"],
        uses_embedding=True,
        params=manifest["params"],
        quality=manifest["quality"],
    )
    if "format" not in manifest:
        return first_format.load(file, info)
    words = Words.from_file(file, lexicon, start)
    lists = Lists.from_arrays(arrays) if len(words.listed) else None
    constants = Constants(**manifest["constants"])
    model = Model(words, lists, Correction.from_arrays(arrays), arrays["examples"], constants)
    return LearnedTagger(info, model, file)
