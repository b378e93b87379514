"""Compares a newly trained model with the tagger in use, on decisions that neither learned from.

Training reports the tags that a model gives an image when that image is left out. They are stored
beside the model, so that it can still be judged fairly after it has been trained on everything.
"""

from collections.abc import Collection as Words
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from tagbridge.db import items, tags
from tagbridge.db.collections import Collection
from tagbridge.errors import TagbridgeError, TaggerUnavailableError
from tagbridge.jobs.run import PASSING_TROUBLE, Run
from tagbridge.schemas.teaching import Compared, Figures
from tagbridge.services.library.edits import tag_key
from tagbridge.services.runtime.context import Context
from tagbridge.services.tagging import training_examples
from tagbridge.storage.base import held_out_key
from tagbridge_models.errors import ModelUnavailableError
from tagbridge_models.files import ModelFile
from tagbridge_models.taggers.base import Example
from tagbridge_models.taggers.quality import held_out_quality, judged

HeldOutTags = Mapping[str, Sequence[str] | None]
"""By `Example.id`, for every training example. None for one that was never left out."""


@dataclass(frozen=True)
class Comparison:
    figures: Compared
    no_worse: bool
    """False if there was nothing to compare on."""

    @property
    def reason(self) -> str:
        if not self.figures.decisions:
            return (
                "There is no held-out decision on which both models can be judged, so the new "
                "one is not known to be as good. Add decisions, or activate it yourself."
            )
        verdict = "no worse" if self.no_worse else "worse"
        return f"The new model is {verdict} than the one in use on the held-out decisions."


def store(context: Context, collection: Collection, version: str, held_out: HeldOutTags) -> None:
    file = ModelFile({"tags": held_out}, {})
    context.storage.put(held_out_key(collection.pk, version), file.to_bytes())


def compare(
    context: Context,
    run: Run,
    collection: Collection,
    examples: Mapping[int, Example],
    held_out: HeldOutTags,
) -> Comparison:
    """`examples` are by the key of their image, and `held_out` is from the new model's training."""
    new = {pk: found for pk, e in examples.items() if (found := held_out.get(e.id)) is not None}
    earlier = _stored(context, collection)
    old = _in_use(context, run, collection, {pk: examples[pk] for pk in new}, earlier or {})
    admission = context.models.admission(collection)

    @cache
    def key(tag: str) -> str | None:
        """None for a word that no tagger may give, which says nothing of either model."""
        if admission.of_proposal(tag).is_for_people_only:
            return None
        terms = admission.thesaurus.meant(tag)
        return tag_key(context, terms[0].tag if len(terms) == 1 else tag)

    def keys(words: Words[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, map(key, words))))

    listed = set(keys({tag for example in examples.values() for tag in example.listed}))
    truth = [
        replace(e, tags=keys(e.tags), rejected=keys(e.rejected), answered=keys(e.answered))
        for e in (examples[pk] for pk in old)
    ]

    def side(proposed: Mapping[int, Sequence[str]]) -> tuple[Figures, int]:
        """A model's figures, and the number of wrong tags that it gave."""
        given = [judged(e, keys(proposed[pk]), listed) for pk, e in zip(old, truth, strict=True)]
        quality = held_out_quality([example.tags for example in truth], given)
        wrong = sum(len(set(said) - set(e.tags)) for said, e in zip(given, truth, strict=True))
        return Figures(**{name: quality[name] for name in Figures.model_fields}), wrong

    (before, wrong_before), (after, wrong_after) = side(old), side(new)
    figures = Compared(
        decisions=sum(len(example.tags) + len(example.rejected) for example in truth),
        before=before,
        after=after,
        before_is_held_out=earlier is not None,
    )
    # With rejections only, both F1 are 0 and the wrong tags decide.
    no_worse = (after.f1, -wrong_after) >= (before.f1, -wrong_before)
    return Comparison(figures, no_worse and figures.decisions > 0)


def _in_use(
    context: Context,
    run: Run,
    collection: Collection,
    examples: Mapping[int, Example],
    earlier: HeldOutTags,
) -> dict[int, Sequence[str]]:
    """The tags from the tagger in use, for those examples on which it can be judged."""
    seen = {pk: found for pk, e in examples.items() if (found := earlier.get(e.id)) is not None}
    unseen = [pk for pk, example in examples.items() if example.id not in earlier]
    return seen | (_tag(context, run, collection, unseen) if unseen else {})


def _tag(
    context: Context, run: Run, collection: Collection, pks: Sequence[int]
) -> dict[int, Sequence[str]]:
    """Stored tags may be deleted, imported or outdated. They only save work where they are not."""
    try:
        loaded = context.models.tagger(collection, timeout=None, progress=lambda *_: run.check())
    except TaggerUnavailableError:
        return {}
    with context.database.read() as connection:
        stored, present = tags.machine(connection, pks), items.by_pk(connection, pks)
    found: dict[int, Sequence[str]] = {}
    for item in present:
        given = stored.get(item.pk, ())
        if item.generation == collection.generation and {t.model for t in given} == {loaded.label}:
            found[item.pk] = [tag.tag for tag in given]
            continue
        run.check()
        try:
            picture = training_examples.picture(context, loaded.embedder, item.pk)
        except PASSING_TROUBLE:
            raise
        except TagbridgeError:
            continue  # Deleted or unreadable, so neither model is judged on it.
        with context.capacity.work():
            found[item.pk] = [tag.tag for tag in loaded.annotate(picture).tags]
    return found


def _stored(context: Context, collection: Collection) -> HeldOutTags | None:
    """Of the model in use. None if the record is lost, or its release kept none."""
    if collection.model_version is None:
        return {}
    key = held_out_key(collection.pk, collection.model_version)
    try:
        with context.storage.open(key) as stream:
            held_out: HeldOutTags = ModelFile.from_bytes(stream.read(), key).manifest["tags"]
    except (FileNotFoundError, ModelUnavailableError):
        return None
    return held_out
