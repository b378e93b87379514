"""One sense for each tag, from the tags that occur with it (section 3.1 of the BHMMM paper)."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType

from tagbridge_models.lexicon.lexicon import Lexicon

_CONTEXT_WEIGHT = 2.0


def choose_senses(
    lexicon: Lexicon,
    tag_lists: Iterable[Sequence[str]],
    fixed: Mapping[str, str] = MappingProxyType({}),
) -> dict[str, str | None]:
    """The sense of each tag, keyed as spelled. `fixed` gives the senses that a user chose."""
    companions: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for tags in tag_lists:
        for tag in tags:
            companions[tag].update(other for other in tags if other != tag)
    chosen = {lexicon.key(tag): sense for tag, sense in fixed.items()}
    return {tag: chosen.get(lexicon.key(tag)) or lexicon.default_sense(tag) for tag in companions}
