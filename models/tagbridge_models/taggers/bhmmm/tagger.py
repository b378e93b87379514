"""A trained `bhmmm` tagger, and its stored form."""

from collections.abc import Container, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagbridge_models.arrays import Floats
from tagbridge_models.errors import ModelUnavailableError
from tagbridge_models.files import ModelFile
from tagbridge_models.generative.hierarchical import WordMixtures
from tagbridge_models.generative.multinomials import Mixture
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers.base import Annotation, Picture, ScoredTag, TaggerInfo
from tagbridge_models.taggers.bhmmm.params import Params
from tagbridge_models.taggers.bhmmm.words import WordModel, comparable
from tagbridge_models.taggers.calibration import Calibration
from tagbridge_models.taggers.common import pixels_of, version_of
from tagbridge_models.terms import Term
from tagbridge_models.vision.blobs import count_blobs, patch_features

NAME = "bhmmm"
_MOST_TAGS = 5
_LEAST_CONFIDENCE = 0.1
_LEAST_SHARE_OF_BEST = 0.2
"""After calibration on few images, even a plainly wrong tag can pass `_LEAST_CONFIDENCE`."""


@dataclass(frozen=True)
class BhmmmTagger:
    training_data: str
    centres: Floats
    words: WordModel
    calibration: Calibration
    quality: Mapping[str, Any]

    @cached_property
    def info(self) -> TaggerInfo:
        return TaggerInfo(
            NAME,
            version_of(self.to_file()),
            self.training_data,
            params=asdict(self.words.params),
            quality=self.quality,
        )

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.words.terms

    def count(self, picture: Picture) -> NDArray[np.uint16]:
        """The picture's count of each blob."""
        patches = patch_features(pixels_of(picture), self.words.params.working_size)
        return count_blobs(patches, self.centres)

    def scores(self, picture: Picture) -> Floats:
        scores: Floats = self.words.scores(self.count(picture)[None])[0]
        return scores

    def annotate(
        self, picture: Picture, *, limit: int | None = None, blocked: Container[str] = ()
    ) -> Annotation:
        return Annotation(self.tags(self.count(picture), limit, blocked))

    def tags(
        self, counts: NDArray[Any], limit: int | None = None, blocked: Container[str] = ()
    ) -> tuple[ScoredTag, ...]:
        """The best `limit` tags. By default up to five: the best one, and the likely others."""
        likelihoods = self.words.log_likelihoods(counts[None])[0]
        scores = comparable(likelihoods)
        confidences = self.calibration.confidence(calibration_input(scores))
        order = np.argsort(-scores, kind="stable")
        if limit is None:
            least = max(_LEAST_CONFIDENCE, _LEAST_SHARE_OF_BEST * confidences.max())
            likely = np.count_nonzero(confidences >= least)
            order, limit = order[: max(1, likely)], _MOST_TAGS
        allowed = (word for word in order if self.terms[word].tag not in blocked)
        return tuple(
            ScoredTag(
                self.terms[word].tag,
                float(confidences[word]),
                self.terms[word].synset,
                {"log_likelihood": float(likelihoods[word]), "score": float(scores[word])},
            )
            for word in islice(allowed, limit)
        )

    def to_file(self) -> ModelFile:
        manifest = {
            "tagger": NAME,
            "params": asdict(self.words.params),
            "training_data": self.training_data,
            "terms": [term.to_dict() for term in self.terms],
            "calibration": asdict(self.calibration),
            "quality": self.quality,
        }
        mixtures = self.words.mixtures
        arrays: dict[str, NDArray[Any]] = {
            "centres": self.centres,
            "log_weights": mixtures.components.log_weights,
            "log_theta": mixtures.components.log_theta.astype(np.float16),
            "starts": mixtures.starts,
        }
        return ModelFile(manifest, arrays)


def calibration_input(scores: Floats) -> Floats:
    """Spreads out the scores near 0, where a tag's chance of being right rises steeply."""
    return -np.log1p(-scores)


def load(file: ModelFile, lexicon: Lexicon) -> BhmmmTagger:
    """The file holds its words' senses, so `lexicon` is not consulted."""
    manifest, arrays = file.manifest, file.arrays
    if manifest.get("tagger") != NAME:
        raise ModelUnavailableError(f"This file does not hold a {NAME} model.")
    try:
        terms = tuple(Term(**term) for term in manifest["terms"])
        components = Mixture(arrays["log_weights"], arrays["log_theta"].astype(np.float32))
        mixtures = WordMixtures(components, arrays["starts"])
        return BhmmmTagger(
            manifest["training_data"],
            arrays["centres"],
            WordModel(Params(**manifest["params"]), terms, mixtures),
            Calibration(**manifest["calibration"]),
            manifest["quality"],
        )
    except (KeyError, TypeError) as error:
        raise ModelUnavailableError(
            f"The {NAME} model is incomplete ({error}). Train it again."
        ) from error
