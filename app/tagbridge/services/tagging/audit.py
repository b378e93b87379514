"""Known precision: a fair sample of machine tags to judge, and what the answers show."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import accumulate, count

import numpy as np

from tagbridge.db import audits, collections, items
from tagbridge.db.audits import AuditAnswer, AuditQuestion
from tagbridge.db.collections import Collection
from tagbridge.schemas.teaching import Precision, Quality, Question, Review
from tagbridge.services.library.edits import tag_key
from tagbridge.services.library.presenter import Presenter
from tagbridge.services.runtime.context import Context
from tagbridge_models.taggers import assurance

_SPARE = 20
"""Read beyond the limit, because the admission rule may hide some stored tags."""
_DIGITS = 4
"""Of a confidence as replies show it."""


def questions(context: Context, presenter: Presenter, limit: int) -> Review:
    """The first unanswered tags of the random order. They are recorded as asked."""
    collection, step = presenter.collection, limit + _SPARE
    rule = presenter.admission.digest
    found: list[tuple[AuditQuestion, Question]] = []
    with context.database.read() as connection:
        for offset in count(0, step):
            batch = audits.unanswered(connection, collection, step, offset)
            stored = items.by_pk(connection, list({question.item_pk for question in batch}))
            views = presenter.images(connection, stored)
            shown = {
                (item.pk, tag_key(context, tag.tag)): Question(image=image, tag=tag)
                for item, image in zip(stored, views, strict=True)
                for tag in image.tags
                if tag.source == "machine"
            }
            found += [(q, shown[q.item_pk, q.key]) for q in batch if (q.item_pk, q.key) in shown]
            if len(found) >= limit or len(batch) < step:
                break
        new = audits.unrecorded(
            connection, collection.pk, rule, [asked for asked, _ in found[:limit]]
        )
    # Questions that cannot be answered would count as wrong, and so spoil the owner's audit.
    view = context.database.view
    if new and (view.answers or not view.published):
        with context.database.write() as connection:
            audits.record(connection, collections.lock(connection, collection.pk), rule, new)
    return Review(items=[question for _, question in found[:limit]])


def quality(context: Context, collection: Collection, precision: float) -> Quality:
    rule = context.models.admission(collection).digest
    with context.database.read() as connection:
        asked = audits.answers(connection, collection.pk, rule)
        retagging = audits.awaits_retagging(connection, collection)
    sample = _fair_sample([answer for answer in asked if answer.current and not retagging])
    answers = sum(answer.right is not None for answer in sample)
    given = [answer for answer in asked if answer.right is not None]
    stale = sum(not answer.current for answer in given)
    confidences = np.array([round(answer.confidence, _DIGITS) for answer in sample], np.float64)
    # People skip what is hard to judge, and such tags are wrong more often than others.
    right = np.array([answer.right is True for answer in sample], np.bool_)
    bar = assurance.lowest_bar(confidences, right, precision)
    passing = right[confidences >= (bar or 0)]
    figures = asdict(assurance.Precision.of(passing)) if len(passing) else {}
    needed = assurance.answers_needed(confidences, right, precision) if bar is None else None
    result = Quality(
        answers=answers,
        skipped=len(sample) - answers,
        min_confidence=bar,
        precision=Precision(**{name: round(value, _DIGITS) for name, value in figures.items()}),
        coverage=0 if bar is None else _coverage(context, collection, bar),
        answers_needed=needed,
        stale=bool(stale) and (stale == len(given) if retagging else not answers),
        stale_answers=stale,
        detail="",
    )
    result.detail = _detail(result, precision, retagging=retagging)
    return result


def _fair_sample(asked: Sequence[AuditAnswer]) -> Sequence[AuditAnswer]:
    """The questions up to where the reviewers have got: where answers most outnumber gaps.

    A stray answer further on, such as one from a catalogue, does not count until they reach it.
    """
    leads = list(accumulate((-1 if answer.right is None else 1 for answer in asked), initial=0))
    return asked[: max(range(len(leads)), key=lambda end: (leads[end], end if leads[end] else 0))]


def _coverage(context: Context, collection: Collection, bar: float) -> float:
    admission = context.models.admission(collection)
    with context.database.read() as connection:
        counts = audits.tag_counts(connection, collection, bar - 10**-_DIGITS / 2)
    shown = [row for row in counts if not admission.of_tag(*row[:2]).is_for_people_only]
    every, passing = sum(row[2] for row in shown), sum(row[3] for row in shown)
    return round(passing / every, _DIGITS) if every else 0


def _detail(quality: Quality, precision: float, *, retagging: bool) -> str:
    if retagging:
        return "Some images are waiting to be retagged. Audit when that is done."
    if quality.stale:
        return (
            f"The audit is stale: the machine tags or the vocabulary have changed since its "
            f"{quality.stale_answers} answers. Audit the new tags."
        )
    goal = f"right at least {precision * 100:g}% of the time"
    if quality.min_confidence is not None:
        text = f"Machine tags from confidence {quality.min_confidence} on are {goal}."
    else:
        text = (
            f"The answers do not yet show that any machine tags are {goal}. "
            f"Answer about {quality.answers_needed} more audit questions."
        )
        if (quality.precision.low or 0) >= precision:
            text += (
                " The sample as a whole looks good enough, but publishing needs a stricter test,"
                " which the most confident tags must pass first."
            )
        elif (quality.precision.estimate or 0) < precision and quality.answers >= 100:
            text += " Teaching first, or a lower precision, may be quicker."
    if quality.skipped:
        text += f" Skipped questions ({quality.skipped}) count as wrong until they are answered."
    return text
