import math
import random

import numpy as np
import pytest

from tagbridge_models.files import SHIPPED, ModelFile
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.lexicon.context import _NOISE, SenseChooser, Weights
from tagbridge_models.taggers.siglip.vocabulary import default_subjects, default_vocabulary

LEXICON = Lexicon.load()
CHOOSER = SenseChooser(LEXICON, default_vocabulary(), default_subjects())


def plain_choice(tag, others):
    """The module's formula, one dot product at a time."""

    def dot(one, other):
        a, b = CHOOSER._vector(one), CHOOSER._vector(other)
        return sum(value * b.get(feature, 0) for feature, value in a.items())

    companions = [priors for word in others if (priors := CHOOSER._priors(word))]
    scores = {}
    for sense, prior in CHOOSER._priors(tag).items():
        support = sum(
            math.exp(odds) / sum(map(math.exp, priors.values())) * dot(sense, other)
            for priors in companions
            for other, odds in priors.items()
        )
        scores[sense] = prior + Weights.support * math.sqrt(support + _NOISE)
    return int(np.argmax(list(scores.values()))) if scores and companions else 0


def test_the_kernel_follows_the_formula():
    words = [
        "crane",
        "heron",
        "winch",
        "pitcher",
        "vase",
        "baseball",
        "game",
        "deer",
        "chess",
        "kite",
        "hawk",
        "猫",
        "seal",
        "wax",
    ]
    draw = random.Random(1)
    pictures = [draw.sample(range(len(words)), draw.randint(1, 5)) for _ in range(60)]
    uses = [(number, word) for number, picture in enumerate(pictures) for word in picture]
    draw.shuffle(uses)
    owners, numbers = np.array(uses).T
    expected = [
        plain_choice(words[word], [words[other] for other in pictures[owner] if other != word])
        for owner, word in uses
    ]
    assert CHOOSER.choose_many(words, numbers, owners).tolist() == expected
    assert 10 < np.count_nonzero(expected) < len(expected) / 2


@pytest.mark.parametrize("tags", [[], ["crane"], ["猫", "f-16"], ["pitcher", "猫"]])
def test_without_a_known_companion_the_usual_sense_stays(tags):
    assert CHOOSER.choose(tags) == [None] * len(tags)


def test_a_lexicon_from_the_first_release_chooses_by_hypernyms():
    file = ModelFile.load(SHIPPED / "lexicon.npz")
    old = {k: v for k, v in file.arrays.items() if not k.startswith(("related", "has_topic"))}
    chooser = SenseChooser(
        Lexicon(ModelFile(file.manifest, old)), default_vocabulary(), default_subjects()
    )
    assert chooser.choose(["kite", "hawk", "eagle"]) == ["kite.n.04", None, None]
