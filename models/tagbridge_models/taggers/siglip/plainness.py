"""Corrects the log-odds of the default words, so that they say what is worth keeping as a tag.

The model scores what goes with a picture as highly as what is in it: "hunting" for a deer, "zoo"
for a bear. The correction is a logistic regression on model-labelled tags, with a term for each
judged word. docs/siglip.md lists its features.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagbridge_models.arrays import Floats
from tagbridge_models.files import SHIPPED
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers.siglip.scoring import WordFeatures, WordScores, ZeroShot
from tagbridge_models.taggers.siglip.vocabulary import default_vocabulary

COUNTS_PATH = SHIPPED / "plainness.npy"
"""Holds `count`, which takes half a second to compute."""
_MOST_USES, _MOST_KINDS, _MOST_BROADER = 50, 20, 6
_SHORTLIST = 32


def count(lexicon: Lexicon) -> NDArray[np.int16]:
    """A row for each default word: its uses in WordNet, how many default words are kinds of it,
    and the numbers of the default words that it is a kind of, filled up with -1.
    """
    terms = default_vocabulary()
    named = {t.synset: n for n, t in enumerate(terms) if t.synset in lexicon.senses(t.tag)}
    lines = [[named[s] for s in lexicon.ancestors(t.synset or "") if s in named] for t in terms]
    kinds = Counter(number for line in lines for number in line)
    rows = []
    for number, (term, line) in enumerate(zip(terms, lines, strict=True)):
        uses = sum(m.uses for m in lexicon.meanings(term.tag) if m.sense == term.synset)
        broader = (line + [-1] * _MOST_BROADER)[:_MOST_BROADER]
        rows.append((min(uses, _MOST_USES), min(kinds[number], _MOST_KINDS), *broader))
    return np.array(rows, np.int16)


@dataclass(frozen=True, eq=False)
class Plainness:
    word_features: Mapping[str, Floats]
    broader: NDArray[np.int16]
    constants: Mapping[str, Any]
    """Weights by feature under `cells` and `whole`, and each judged word's term under `words`."""
    word_terms: Floats

    @classmethod
    def of(cls, zero_shot: ZeroShot, words: WordFeatures) -> "Plainness":
        """`words` are the features of the default words."""
        counts, constants = np.load(COUNTS_PATH), zero_shot.constants["plainness"]
        features = {
            "uses": np.log1p(counts[:, 0], dtype=np.float32),
            "kinds": np.log1p(counts[:, 1], dtype=np.float32),
            "commonness": words.commonness,
            "specificity": words.specificity,
            "intercept": np.ones(len(counts), np.float32),
        }
        terms = [constants.get("words", {}).get(term.tag, 0) for term in default_vocabulary()]
        return cls(features, counts[:, 2:], constants, np.array(terms, np.float32))

    def part(self, scores: WordScores) -> Floats:
        """What to add to each default word's log-odds for one picture."""
        weights = self.constants["whole" if scores.cell_matches is None else "cells"]
        features = self.features(scores)
        corrected = sum(
            (weight * features[name] for name, weight in weights.items()), self.word_terms
        )
        return corrected - scores.logits

    def features(self, scores: WordScores) -> dict[str, Floats]:
        """Each has one value for each default word."""
        logits = scores.logits
        falling = np.argsort(-logits)
        ranks = np.empty_like(logits)
        ranks[falling] = np.arange(len(logits))
        best = falling[:_SHORTLIST]
        # A broad word such as "animal" is seldom right unless one of its kinds scores well too.
        support = np.zeros(len(logits) + 1, np.float32)
        np.maximum.at(support, self.broader[best], (logits[best] - logits[best[-1]])[:, None])
        found = {
            **self.word_features,
            "logit": logits,
            "match": scores.whole_matches,
            "rank": np.log1p(ranks),
            "gap": logits - logits[best[0]],
            "support": support[:-1],
        }
        if (cells := scores.cell_matches) is not None:
            found["best_cell"], found["mean_cell"] = cells.max(axis=1), cells.mean(axis=1)
            # A thing that is really there is the best word, or nearly so, for some cell.
            found["cell_gap"] = (cells - cells.max(axis=0)).max(axis=1)
        return found
