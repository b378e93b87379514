"""One sense for each tag, from the tags that occur with it (Shi et al. 2006, section 3.1)."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType

from tagbridge_models.lexicon.lexicon import Lexicon

_SHARED_HYPERNYM = 0.5
"""Added to a sense's plausibility for a hypernym that all co-occurring tags share."""
_DOUBT = 2
"""Added to the count of co-occurring tags, so that one or two images decide little."""
_ROUNDS = 2


def choose_senses(
    lexicon: Lexicon,
    tag_lists: Iterable[Sequence[str]],
    fixed: Mapping[str, str] = MappingProxyType({}),
) -> dict[str, str | None]:
    """The sense of each tag, keyed as spelled. `fixed` gives the senses that a user chose."""
    keys: dict[str, str] = {}
    companions: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for tags in tag_lists:
        keys.update({tag: lexicon.key(tag) for tag in tags if tag not in keys})
        words = dict.fromkeys(keys[tag] for tag in tags)
        for word in words:
            companions[word].update(other for other in words if other != word)
    given = {lexicon.key(tag): sense for tag, sense in fixed.items()}
    senses = {word: given.get(word) or lexicon.default_sense(word) for word in companions}
    for _ in range(_ROUNDS):
        paths = {word: _hypernyms(lexicon, sense) for word, sense in senses.items() if sense}
        for word in paths:
            if word not in given:
                shares = _shares(companions[word], paths)
                senses[word] = _best_supported(lexicon, word, shares)
    return {tag: senses[word] or lexicon.default_sense(tag) for tag, word in keys.items()}


def _hypernyms(lexicon: Lexicon, sense: str) -> list[str]:
    return [sense, *lexicon.ancestors(sense)]


def _shares(companions: Counter[str], paths: Mapping[str, Sequence[str]]) -> dict[str, float]:
    """For each hypernym, the share of a word's co-occurring tags (`companions`) that have it."""
    shares: defaultdict[str, float] = defaultdict(float)
    total = companions.total() + _DOUBT
    for word, count in companions.items():
        for hypernym in paths.get(word, ()):
            shares[hypernym] += count / total
    return shares


def _best_supported(lexicon: Lexicon, word: str, shares: Mapping[str, float]) -> str:
    scores = {
        meaning.sense: meaning.plausibility
        + _SHARED_HYPERNYM * _support(lexicon, meaning.sense, shares)
        for meaning in lexicon.meanings(word)
    }
    return max(scores, key=scores.__getitem__)


def _support(lexicon: Lexicon, sense: str, shares: Mapping[str, float]) -> float:
    """Sums the best share at each step up, so that a sense with two parents has no advantage."""
    levels = {0: shares.get(sense, 0.0)}
    for hypernym, steps in lexicon.ancestors(sense).items():
        levels[steps] = max(levels.get(steps, 0.0), shares.get(hypernym, 0.0))
    return sum(levels.values())
