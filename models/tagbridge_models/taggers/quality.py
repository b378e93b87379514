"""How well a trained tagger does on training images that it did not see."""

from collections import Counter
from collections.abc import Collection, Container, Iterable, Sequence
from typing import Any

from tagbridge_models.taggers.base import Example


def judged(example: Example, proposed: Iterable[str], listed: Container[str]) -> list[str]:
    """The proposed tags that are known to be right or wrong.

    People gave or rejected them, or the example has a list and they are `listed` elsewhere.
    """
    has_list = bool(example.listed)
    return [
        tag
        for tag in proposed
        if tag in example.tags or tag in example.rejected or (has_list and tag in listed)
    ]


def held_out_quality(
    true_tags: Sequence[Collection[str]], proposed_tags: Sequence[Collection[str]]
) -> dict[str, Any]:
    """The value of `TaggerInfo.quality`, from each held-out image's own and proposed tags.

    The overall figures count every (image, tag) pair once. `words` lists the tags that a
    held-out image carries, commonest first; `examples` is the number of such images.
    """
    present: Counter[str] = Counter()
    proposed: Counter[str] = Counter()
    right: Counter[str] = Counter()
    for truth, proposal in zip(true_tags, proposed_tags, strict=True):
        present.update(set(truth))
        proposed.update(set(proposal))
        right.update(set(truth) & set(proposal))
    return {
        "held_out": len(true_tags),
        "precision": _share(right.total(), proposed.total()),
        "recall": _share(right.total(), present.total()),
        "f1": _share(2 * right.total(), proposed.total() + present.total()),
        "words": [
            {
                "tag": tag,
                "examples": present[tag],
                "precision": _share(right[tag], proposed[tag]),
                "recall": _share(right[tag], present[tag]),
            }
            for tag in sorted(present, key=lambda tag: (-present[tag], tag))
        ],
    }


def _share(part: int, whole: int) -> float:
    return round(part / whole, 4) if whole else 0.0
