"""What Datta et al. (2006), section 4.3, compare their search with: IRM and random tags."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from tagbridge.db.tags import MachineTag
from tagbridge.evaluation import labels
from tagbridge.evaluation.datasets import Labelled
from tagbridge.evaluation.experiment import Experiment
from tagbridge.evaluation.labelled_collection import LabelledCollection
from tagbridge.search.query.model import Example
from tagbridge.services.library.edits import tag_key
from tagbridge_models.arrays import Floats
from tagbridge_models.taggers.common import vocabulary_of
from tagbridge_models.taggers.sc_ct.tags import TagModel, tag_shares
from tagbridge_models.taggers.sc_ct.training import PAPER
from tagbridge_models.vision import regions

_IMAGES_PER_WORD = 3
_NEIGHBOURS = 5


class RegionStrategies:
    def __init__(
        self, experiment: Experiment, collection: LabelledCollection, knowledge: Sequence[Labelled]
    ) -> None:
        self._ids = list(collection.entries)
        self._regions = np.array([collection.examples[id].regions for id in self._ids])
        order = np.random.default_rng(0).permutation(len(knowledge))
        self._knowledge = [knowledge[index] for index in order]
        self._distances_to_word = cache(self._measure_word)
        lexicon = experiment.context.models.lexicon
        tag_lists = [entry.tags for entry in collection.entries.values()]
        terms = vocabulary_of(lexicon, tag_lists, ())
        # Each image stands for a category in equation 11.
        self._tags = TagModel(terms, tag_shares([[tags] for tags in tag_lists], terms), lexicon)

    def rank_for_words(self, words: Sequence[str]) -> list[str]:
        """Scenario 1: by mean distance to three training images for each word."""
        distances = [row for word in words for row in self._distances_to_word(word)]
        if not distances:
            return []
        return [self._ids[i] for i in np.argsort(np.mean(distances, axis=0), kind="stable")]

    def borrowed_tags(self, id: str) -> Example:
        """Scenario 2: the five nearest images' tags, filtered by equation 11."""
        own = self._ids.index(id)
        order = np.argsort(regions.distances(self._regions[own], self._regions), kind="stable")
        frequency = self._tags.shares[order[order != own][:_NEIGHBOURS]].sum(
            axis=0, dtype=np.float64
        )
        relevance = self._tags.relevance(frequency, np.flatnonzero(frequency), PAPER.tag_weights)
        chosen = relevance.chosen(PAPER.epsilon or 0)
        return Example({self._tags.terms[index].tag: 1.0 for index in chosen})

    def _measure_word(self, word: str) -> list[Floats]:
        carriers = [entry for entry in self._knowledge if word in entry.tags][:_IMAGES_PER_WORD]
        described = (regions.describe(labels.pixels_of(entry)) for entry in carriers)
        return [regions.distances(example, self._regions) for example in described]


def random_tags(
    experiment: Experiment, collection: LabelledCollection
) -> dict[str, list[MachineTag]]:
    """For each image, as many of the folder's words as the tagger gave it tags."""
    rng = np.random.default_rng(0)

    def draw(count: int) -> list[MachineTag]:
        words = [
            experiment.words[index] for index in rng.permutation(len(experiment.words))[:count]
        ]
        return [
            MachineTag(tag_key(experiment.context, word), word, 0.5, None, "random")
            for word in words
        ]

    return {id: draw(max(1, len(given))) for id, given in collection.machine_tags.items()}
