"""Small steps that the trainable taggers share."""

import hashlib
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from tagbridge_models.arrays import Floats, Pixels
from tagbridge_models.errors import TrainingError
from tagbridge_models.files import ModelFile
from tagbridge_models.lexicon import Lexicon, choose_senses
from tagbridge_models.taggers.base import Picture, Progress
from tagbridge_models.terms import Term


def check_values(
    params: object, ranges: Mapping[str, tuple[float, float]], choices: Mapping[str, Sequence[str]]
) -> None:
    """Raise `TrainingError` for a field of `params` that is set and is not allowed."""
    for name, (low, high) in ranges.items():
        value = getattr(params, name)
        if value is not None and not low <= value <= high:
            raise TrainingError(f"{name} must be between {low} and {high}, not {value}.")
    for name, allowed in choices.items():
        if getattr(params, name) not in allowed:
            raise TrainingError(f"{name} must be one of {', '.join(allowed)}.")


def ticker(progress: Progress, total: int) -> Callable[..., None]:
    """A function that reports one more step, or the end with `finished=True`."""
    steps = itertools.count()
    return lambda finished=False: progress(total if finished else next(steps), total)


def pixels_of(picture: Picture) -> Pixels:
    if picture.pixels is None:
        raise ValueError("This tagger needs a picture's pixels.")
    return picture.pixels


def embedding_of(picture: Picture) -> Floats:
    if picture.embedding is None:
        raise ValueError("This tagger needs a picture's embedding.")
    return picture.embedding


def vocabulary_of(
    lexicon: Lexicon, tag_lists: Iterable[Sequence[str]], terms: Sequence[Term]
) -> tuple[Term, ...]:
    """Every tag, in sorted order, with the user's entry for it or the sense that fits best."""
    given = {lexicon.key(term.tag): term for term in terms}
    fixed = {term.tag: term.synset for term in terms if term.synset}
    return tuple(
        replace(given.get(lexicon.key(tag), Term(tag)), tag=tag, synset=sense)
        for tag, sense in sorted(choose_senses(lexicon, tag_lists, fixed).items())
    )


def version_of(file: ModelFile) -> str:
    """A short digest of all that a model holds."""
    digest = hashlib.sha256(ModelFile(file.manifest, {}).to_bytes())
    for _, array in sorted(file.arrays.items()):
        digest.update(array.tobytes())
    return digest.hexdigest()[:12]
