"""The commonest tags of a search's results, each with the number of results that `tag=` gives.

That includes the results with a synonym or a descendant, and leaves out those for which a person
rejected the tag.
"""

from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from tagbridge.search.fields.grouping import Groups
from tagbridge.search.fields.kernels import count_bits
from tagbridge.search.index import bags
from tagbridge.search.index.admission import Admission
from tagbridge.search.index.columns import Rows
from tagbridge.search.index.expansion import QueryExpansion
from tagbridge.search.scoring import explanations
from tagbridge.search.scoring.tag_match import TagMatcher

MOST = 30
"""Each takes one of 32 bits."""
_TAGS_KEPT = 5_000
_IGNORED, _MACHINE, _HUMAN, _REJECTED = range(4)


@dataclass(frozen=True, eq=False)
class _Reach:
    matching: Rows
    equal: Rows
    is_for_people_only: bool


@dataclass(frozen=True)
class _Known:
    admission: Admission
    reaches: dict[str, _Reach] = field(default_factory=dict)


_kept: WeakKeyDictionary[QueryExpansion, _Known] = WeakKeyDictionary()


def count(
    tags: TagMatcher, admission: Admission, rows: Rows, groups: Groups | None
) -> list[tuple[str, int]]:
    """Commonest first."""
    own = explanations.count_tags(tags.candidates.index, tags.expansion, rows, tags.confidences)
    listed = [own.spelling(number) for number in own.commonest(MOST)]
    if not listed:
        return []
    bits = tags.bags.carried(rows, _kinds(tags), _table(tags, admission, listed))
    counts = count_bits(bits if groups is None else groups.joined(bits), len(listed)).tolist()
    return sorted(((t, n) for t, n in zip(listed, counts, strict=True) if n), key=lambda c: -c[1])


def _kinds(tags: TagMatcher) -> NDArray[np.uint8]:
    """The kind of each strength."""
    kinds = np.where(tags.confidences > 0, _MACHINE, _IGNORED).astype(np.uint8)
    kinds[bags.HUMAN] *= _HUMAN
    kinds[bags.REJECTED] = _REJECTED
    return kinds


def _table(tags: TagMatcher, admission: Admission, listed: list[str]) -> NDArray[np.uint64]:
    """For each word and kind, the listed tags that it carries or rejects, and that it confirms."""
    table = np.zeros((len(tags.bags.words), 4, 2), np.uint64)
    reaches = [_reach(tags.expansion, admission, tag) for tag in listed]
    bits = np.uint64(1) << np.arange(len(listed), dtype=np.uint64)
    by_machines = bits * [
        tags.candidates.are_documents or not r.is_for_people_only for r in reaches
    ]
    places = np.arange(len(listed))
    for lists, effects in (
        ([r.matching for r in reaches], ((_MACHINE, 0, by_machines), (_HUMAN, 0, bits))),
        ([r.equal for r in reaches], ((_REJECTED, 0, bits << np.uint64(32)), (_HUMAN, 1, bits))),
    ):
        words, owners = np.concatenate(lists), places.repeat([*map(len, lists)])
        for kind, side, values in effects:
            # Each bit comes once for a word, so adding sets it. Only `add.at` is quick.
            np.add.at(table[:, kind, side], words, values[owners])
    return table


def _reach(expansion: QueryExpansion, admission: Admission, tag: str) -> _Reach:
    known = _kept.get(expansion)
    if known is None or known.admission is not admission or len(known.reaches) > _TAGS_KEPT:
        known = _kept[expansion] = _Known(admission)
    if tag not in known.reaches:
        matching = expansion.matching(expansion.query_word(tag))
        only_people = admission.of_query(tag).is_for_people_only
        known.reaches[tag] = _Reach(matching.numbers, matching.equal, only_people)
    return known.reaches[tag]
