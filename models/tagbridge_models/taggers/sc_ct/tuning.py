"""Chooses the fusion weights, the number of tags and the confidences on held-out images."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tagbridge_models.arrays import Floats
from tagbridge_models.generative.categoriser import Categoriser, Extractor
from tagbridge_models.generative.fusion import fit_fusion
from tagbridge_models.taggers.base import HeldOut
from tagbridge_models.taggers.calibration import fit_calibration
from tagbridge_models.taggers.quality import held_out_quality
from tagbridge_models.taggers.sc_ct.params import Params
from tagbridge_models.taggers.sc_ct.split import Split
from tagbridge_models.taggers.sc_ct.tagger import (
    ScCtTagger,
    calibration_input,
)
from tagbridge_models.taggers.sc_ct.tags import TagModel

_MOST_TAGS = 7


def tune(
    params: Params,
    training_data: str,
    split: Split,
    extractor: Extractor,
    categoriser: Categoriser,
    tag_model: TagModel,
    evidence: Floats,
    held_out: HeldOut,
) -> ScCtTagger:
    """The tuned tagger with its measured quality. `evidence` has the unseen images' scores."""
    columns = {name: column for column, name in enumerate(split.names)}
    truth = np.array([columns.get(each.category or "", -1) for each in split.unseen], np.intp)
    fusion = fit_fusion(evidence[truth >= 0], truth[truth >= 0], params.sigma)
    tagged = [(each.tags, e) for each, e in zip(split.unseen, evidence, strict=True) if each.tags]
    scores: list[float] = []
    correct: list[bool] = []
    candidates = []
    for tags, image in tagged:
        relevance = tag_model.from_evidence(image, fusion, params)
        candidates.append(len(relevance.candidates))
        scores.extend(relevance.scores[relevance.candidates])
        correct.extend(tag_model.terms[index].tag in tags for index in relevance.candidates)
    chosen = _epsilon([tags for tags, _ in tagged], candidates)
    tagger = ScCtTagger(
        params,
        training_data,
        split.names,
        extractor,
        replace(categoriser, fusion=fusion),
        tag_model,
        fit_calibration(calibration_input(scores), correct),
        chosen if params.epsilon is None else params.epsilon,
        quality={},
    )
    proposed = [[scored.tag for scored in tagger.tags(image)] for _, image in tagged]
    for example, given in zip((e for e in split.unseen if e.tags), proposed, strict=True):
        held_out(example, given)
    return replace(tagger, quality=held_out_quality([tags for tags, _ in tagged], proposed))


def _epsilon(tags: Sequence[Sequence[str]], candidates: Sequence[int]) -> float:
    """The percentile that gives twice as many tags as people gave, and at most the paper's 7."""
    if not any(candidates):
        return 0.6
    wanted = min(_MOST_TAGS, 2 * float(np.mean([len(each) for each in tags])))
    return round(max(0.0, 1 - wanted / float(np.mean(candidates))), 4)
