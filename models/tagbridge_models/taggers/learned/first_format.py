"""Tags with `learned` models in their first format, which knows only the words that people used.

Nothing trains this format any more, and stored models must keep working.
"""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.special import expit, log_expit

from tagbridge_models.arrays import Floats
from tagbridge_models.files import ModelFile
from tagbridge_models.taggers.base import Annotation, Picture, ScoredTag, TaggerInfo
from tagbridge_models.taggers.common import embedding_of
from tagbridge_models.taggers.learned.blend import Evidence
from tagbridge_models.taggers.learned.regression import Regression
from tagbridge_models.taggers.siglip.scoring import WordFeatures, ZeroShot, total
from tagbridge_models.terms import Term

_MOST_TRUSTED = 12
_RARITY = 0.15
"""Chosen by F1 on a held-out part of corel5k's training split."""


@dataclass(frozen=True, eq=False)
class FirstFormatTagger:
    info: TaggerInfo
    terms: Sequence[Term]
    regression: Regression
    zero_shot: ZeroShot
    vectors: Floats
    """One unit vector per term."""
    words: WordFeatures
    file: ModelFile

    def scores(self, picture: Picture) -> Floats:
        """Each term's log-odds."""
        return self._evidence(picture).logits(self.file.manifest["weights"])

    def annotate(
        self, picture: Picture, *, limit: int | None = None, blocked: Container[str] = ()
    ) -> Annotation:
        parts = self._evidence(picture).parts(self.file.manifest["weights"])
        logits = np.sum(list(parts.values()), axis=0)
        worth = logits if limit is None else self._worth(logits)
        order = np.argsort(-worth, kind="stable")
        allowed = (int(index) for index in order if self.terms[index].tag not in blocked)
        if limit is None:
            chosen = _trusted(allowed, logits, self.file.manifest["threshold"])
        else:
            chosen = sorted(islice(allowed, limit), key=lambda index: -logits[index])
        return Annotation(
            tuple(
                ScoredTag(
                    self.terms[index].tag,
                    float(expit(logits[index])),
                    self.terms[index].synset,
                    {name: float(values[index]) for name, values in parts.items()},
                )
                for index in chosen
            )
        )

    def to_file(self) -> ModelFile:
        return self.file

    def _worth(self, logits: Floats) -> Floats:
        """Of two words about equally likely, the rarer one says more."""
        rarity = -_RARITY * np.log(np.maximum(self.file.arrays["examples"], 1))
        return np.asarray(log_expit(logits) + rarity)

    def _evidence(self, picture: Picture) -> Evidence:
        image, zero_shot = embedding_of(picture)[None], self.zero_shot
        matches = zero_shot.matches(image, image @ self.vectors.T, self.words)
        return Evidence(
            self.regression.predict(image)[0],
            total(zero_shot.parts(matches, self.words, zero_shot.context(image)))[0],
            self.file.arrays["examples"],
            self.file.arrays["expected_share"],
            self.file.manifest["images"],
        )


def _trusted(best_first: Iterable[int], logits: Floats, threshold: float) -> list[int]:
    """The best word, and the next ones whose confidence reaches `threshold`."""
    best = list(islice(best_first, _MOST_TRUSTED))
    return best[: max(1, int(np.sum(expit(logits[best]) >= threshold)))]


def load(file: ModelFile, info: TaggerInfo) -> FirstFormatTagger:
    manifest, arrays = file.manifest, file.arrays
    terms = tuple(Term(**entry) for entry in manifest["terms"])
    regression = Regression.from_arrays(arrays, manifest["gamma"])
    zero_shot = ZeroShot.from_arrays(manifest["embedding_model"], arrays)
    vectors = arrays["vectors"].astype(np.float32)
    words = zero_shot.word_features(vectors)
    return FirstFormatTagger(info, terms, regression, zero_shot, vectors, words, file)
