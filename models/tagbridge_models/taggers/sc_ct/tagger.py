"""A trained `sc-ct` tagger, and its stored form."""

from collections.abc import Container, Mapping
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax

from tagbridge_models.arrays import Doubles, Floats, Pixels
from tagbridge_models.errors import ModelUnavailableError
from tagbridge_models.files import ModelFile
from tagbridge_models.generative.categoriser import Categoriser, Extractor, Features
from tagbridge_models.generative.colour_texture import ColourTextureModel
from tagbridge_models.generative.fusion import METHODS, Fusion, Method, ranks
from tagbridge_models.generative.structure import DensityModel, IntervalModel
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers.base import Annotation, Picture, ScoredCategory, ScoredTag, TaggerInfo
from tagbridge_models.taggers.calibration import Calibration
from tagbridge_models.taggers.common import pixels_of, version_of
from tagbridge_models.taggers.sc_ct.params import Params
from tagbridge_models.taggers.sc_ct.tags import Relevance, TagModel
from tagbridge_models.terms import Term

NAME = "sc-ct"
STRUCTURES: Mapping[str, type[IntervalModel] | type[DensityModel]] = {
    "interval": IntervalModel,
    "density": DensityModel,
}
_CATEGORIES_SHOWN = 10
_LEAST_CONFIDENCE = 0.02
"""When one category is certain, the percentile alone would also pass very unlikely tags."""


@dataclass(frozen=True)
class ScCtTagger:
    params: Params
    training_data: str
    categories: tuple[str, ...]
    extractor: Extractor
    categoriser: Categoriser
    tag_model: TagModel
    calibration: Calibration
    epsilon: float
    quality: Mapping[str, Any]

    @cached_property
    def info(self) -> TaggerInfo:
        chosen = {"working_size": self.extractor.side, "epsilon": self.epsilon}
        chosen["sigma"] = float(self.categoriser.fusion.sigma)
        return TaggerInfo(
            NAME,
            version_of(self.to_file()),
            self.training_data,
            params=asdict(self.params) | chosen,
            quality=self.quality,
        )

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.tag_model.terms

    def scores(self, picture: Picture) -> Floats:
        return self._relevance(self._evidence(picture)).scores.astype(np.float32)

    def annotate(
        self, picture: Picture, *, limit: int | None = None, blocked: Container[str] = ()
    ) -> Annotation:
        evidence = self._evidence(picture)
        return Annotation(self.tags(evidence, limit, blocked), self._best_categories(evidence))

    def tags(
        self, evidence: Floats, limit: int | None = None, blocked: Container[str] = ()
    ) -> tuple[ScoredTag, ...]:
        relevance = self._relevance(evidence)
        confidences = self.calibration.confidence(calibration_input(relevance.scores))
        if limit is None:
            order = relevance.candidates
            likely = np.count_nonzero(confidences[order] >= _LEAST_CONFIDENCE)
            order, limit = order[: max(1, likely)], len(relevance.chosen(self.epsilon))
        else:
            order = np.argsort(-relevance.scores, kind="stable")
        allowed = (index for index in order if self.terms[index].tag not in blocked)
        return tuple(
            ScoredTag(
                self.terms[index].tag,
                float(confidences[index]),
                self.terms[index].synset,
                {
                    "frequency": float(relevance.frequency[index]),
                    "saliency": float(relevance.saliency[index]),
                    "congruity": float(relevance.congruity[index]),
                    "score": float(relevance.scores[index]),
                },
            )
            for index in islice(allowed, limit)
        )

    def features(self, pixels: Pixels) -> Features:
        return self.extractor.features(pixels)

    def category_scores(self, features: Features) -> dict[Method, Doubles]:
        """Each method's score for each of `categories`, from one exact evaluation."""
        evidence = self.categoriser.exact_evidence(features)
        return {method: self.categoriser.fusion.logits(evidence, method) for method in METHODS}

    def segmentation(self, pixels: Pixels) -> Pixels:
        """The image at the working size, with each S-C segment in its palette colour."""
        return self.extractor.segmentation(pixels)

    def to_file(self) -> ModelFile:
        manifest = {
            "tagger": NAME,
            "params": asdict(self.params),
            "training_data": self.training_data,
            "categories": list(self.categories),
            "working_size": self.extractor.side,
            "terms": [term.to_dict() for term in self.terms],
            "calibration": asdict(self.calibration),
            "epsilon": self.epsilon,
            "quality": self.quality,
        }
        arrays = {"palette": self.extractor.palette, "shares": self.tag_model.shares}
        for part in fields(self.categoriser):
            model = getattr(self.categoriser, part.name)
            arrays |= {f"{part.name}.{f.name}": getattr(model, f.name) for f in fields(model)}
        return ModelFile(manifest, arrays)

    def _evidence(self, picture: Picture) -> Floats:
        return self.categoriser.evidence(self.features(pixels_of(picture)), self.params.fusion)

    def _relevance(self, evidence: Floats) -> Relevance:
        return self.tag_model.from_evidence(evidence, self.categoriser.fusion, self.params)

    def _best_categories(self, evidence: Floats) -> tuple[ScoredCategory, ...]:
        fusion = self.categoriser.fusion
        logits = fusion.logits(evidence, self.params.fusion)
        chances = softmax(logits)
        parts = {
            "ct_log_likelihood": evidence[0],
            "sc_log_likelihood": evidence[1],
            "colour_pair_log_likelihood": evidence[2],
            "ct_rank": ranks(fusion.logits(evidence, "ct")),
            "sc_rank": ranks(fusion.logits(evidence, "sc")),
        }
        return tuple(
            ScoredCategory(
                self.categories[index],
                float(chances[index]),
                {name: float(values[index]) for name, values in parts.items()},
                self._describe(index),
            )
            for index in np.argsort(-logits, kind="stable")[:_CATEGORIES_SHOWN]
        )

    def _describe(self, category: int) -> tuple[str, ...]:
        model = self.tag_model
        usual = np.flatnonzero(model.category_tags[category])
        commonest = usual[np.argsort(-model.shares[category, usual], kind="stable")]
        return tuple(model.terms[index].tag for index in commonest)


def load(file: ModelFile, lexicon: Lexicon) -> ScCtTagger:
    manifest, arrays = file.manifest, file.arrays
    if manifest.get("tagger") != NAME:
        raise ModelUnavailableError(f"This file does not hold an {NAME} model.")

    def part(name: str) -> dict[str, NDArray[Any]]:
        prefix = f"{name}."
        return {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}

    try:
        params = Params(**manifest["params"])
        terms = tuple(Term(**term) for term in manifest["terms"])
        return ScCtTagger(
            params,
            manifest["training_data"],
            tuple(manifest["categories"]),
            Extractor(manifest["working_size"], arrays["palette"], params.min_perimeter),
            Categoriser(
                STRUCTURES[params.beta](**part("structure")),
                ColourTextureModel(**part("colour_texture")),
                Fusion(**part("fusion")),
            ),
            TagModel(terms, arrays["shares"], lexicon),
            Calibration(**manifest["calibration"]),
            manifest["epsilon"],
            manifest["quality"],
        )
    except (KeyError, TypeError) as error:
        raise ModelUnavailableError(
            f"The {NAME} model is incomplete ({error}). Train it again."
        ) from error


def calibration_input(scores: ArrayLike) -> Doubles:
    """The log of the score, in which a tag's log-odds of being right are about linear."""
    return np.asarray(np.log(np.maximum(scores, 1e-6)))
