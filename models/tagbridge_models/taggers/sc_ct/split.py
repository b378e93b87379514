"""Sets aside some of each category's images for tuning."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers.base import Example
from tagbridge_models.taggers.sc_ct.categories import by_category, with_tags

_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.15, 1000


@dataclass(frozen=True)
class Split:
    """Each category's images, in two parts.

    The models are fitted to `first` and tuned on `unseen`. Then `later` is added. `unseen` holds
    the images of `later`, or the validation images if the caller gave some.
    """

    names: tuple[str, ...]
    first: list[list[Example]]
    later: list[list[Example]]
    unseen: list[Example]

    @classmethod
    def of(
        cls,
        examples: Sequence[Example],
        validation: Sequence[Example] | None,
        lexicon: Lexicon,
        rng: np.random.Generator,
        seed: int,
    ) -> "Split":
        groups = with_tags(by_category(examples, seed), lexicon.key)
        if validation is not None:
            tagged = {example.category for example in examples if example.tags}
            names = {name: group[0].tags for name, group in groups.items() if name not in tagged}
            unseen = [
                replace(each, tags=each.tags or names.get(each.category or "", ()))
                for each in validation
            ]
            return cls(tuple(groups), list(groups.values()), [[] for _ in groups], unseen)
        share = min(_HELD_OUT_SHARE, _MOST_HELD_OUT / sum(map(len, groups.values())))
        first, later = [], []
        for name, group in groups.items():
            shuffled = [replace(group[i], category=name) for i in rng.permutation(len(group))]
            count = min(len(group) // 2, max(1, round(share * len(group))))
            later.append(shuffled[:count])
            first.append(shuffled[count:])
        return cls(tuple(groups), first, later, [each for group in later for each in group])

    @property
    def everything(self) -> list[list[Example]]:
        return [first + later for first, later in zip(self.first, self.later, strict=True)]

    @property
    def readings(self) -> int:
        """How many times training reads an image, for the progress count."""
        return sum(map(len, self.everything)) + len(self.unseen)
