"""Plays a reviewer who answers questions and trains, and measures the tags of unseen images."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice

import numpy as np

from tagbridge.errors import InvalidInputError
from tagbridge.evaluation import datasets
from tagbridge.evaluation.datasets import Labelled
from tagbridge.evaluation.experiment import Experiment
from tagbridge.evaluation.report import Plot, Row, Table, points
from tagbridge_models.taggers import siglip
from tagbridge_models.taggers.base import Example, Picture, Tagger
from tagbridge_models.taggers.common import embedding_of
from tagbridge_models.taggers.learned import questions
from tagbridge_models.taggers.learned.constants import Constants
from tagbridge_models.taggers.quality import held_out_quality
from tagbridge_models.taggers.siglip.scoring import WordScores

STEPS = (10, 30, 100, 200, 300)
"""The reviewer trains after this many answers."""
_MOST_REVIEWED = 400
_MOST_SKIPPED = 10
"""For each answer that a reviewer who gives only one kind of answer is asked for."""


@dataclass(frozen=True)
class Reviewer:
    queue: bool = True
    """False for one who is asked about machine tags in a random order."""
    mistakes: float = 0.0
    only: bool | None = None
    """True or False for one who gives only that answer, and skips the other questions."""
    always: bool | None = None
    """True or False for one who gives that answer without looking."""
    listed: bool = False
    """Whether the answers reach training as lists, as those from the first release do."""


_REVIEWERS = {"queue": Reviewer(), "random questions": Reviewer(queue=False)}
_VARIANTS = {
    "one answer in ten wrong": Reviewer(mistakes=0.1),
    "only confirms": Reviewer(only=True),
    "only rejects": Reviewer(only=False),
    "says yes to everything": Reviewer(always=True),
    "says no to everything": Reviewer(always=False),
    "answers stored as lists": Reviewer(queue=False, listed=True),
}


@dataclass(frozen=True, eq=False)
class _CachingTagger(siglip.SiglipTagger):
    """Scores each picture once, because every training is tested on the same pictures."""

    known: dict[int, WordScores] = field(default_factory=dict)

    def word_scores(self, picture: Picture) -> WordScores:
        if id(picture) not in self.known:
            scores = super().word_scores(picture)
            self.known[id(picture)] = replace(
                scores, parts={"all": scores.logits}, cell_matches=None
            )
        return self.known[id(picture)]


def measure(experiment: Experiment) -> None:
    options = experiment.options
    if not experiment.kind.follows_vocabulary:
        raise InvalidInputError(f"{options.tagger} does not learn from answers. Drop --tagger.")
    # With the labels' own split, the seeds differ in the images that are reviewed.
    splits = experiment.splits("tags")
    lessons = prepare(experiment, [splits[seed % len(splits)] for seed in range(options.splits)])
    reviewers = _REVIEWERS | (_VARIANTS if options.variants else {})
    runs = [partial(lesson.curve, who) for who in reviewers.values() for lesson in lessons]
    curves = np.array(experiment.each("reviews played", lambda run: run(), runs))
    means = dict(
        zip(reviewers, curves.reshape(len(reviewers), len(lessons), -1).mean(axis=1), strict=True)
    )
    answers = (0, *STEPS)
    rows: list[Row] = [
        {
            "reviewer": name,
            **{f"f1_at_{count}": float(f1) for count, f1 in zip(answers, curve, strict=True)},
            "worst_change": float(curve[1:].min() - curve[0]),
        }
        for name, curve in means.items()
    ]
    report, title = experiment.report, "F1 on unseen images, by the number of answers"
    report.facts |= {"seeds": len(lessons), "vocabulary": len(lessons[0].start.terms)}
    report.tables["teaching"] = Table(title, rows)
    series = {name: points(answers, curve) for name, curve in means.items()}
    report.plots["teaching"] = Plot(title, "answers", "F1", series)


def prepare(experiment: Experiment, splits: Sequence[datasets.Split]) -> list["Lesson"]:
    options, models = experiment.options, experiment.context.models
    parts = []
    for seed, split in enumerate(splits):
        pool, size = [*split.train, *split.validation], options.train_images or _MOST_REVIEWED
        if len(pool) < 2:
            raise InvalidInputError("This task needs images to review. Mark some as `train`.")
        # The seeds share most of their images, so that few need embedding.
        pool = datasets.sample(pool, 2 * size)
        chosen = np.random.default_rng(seed).permutation(len(pool))
        parts.append(([pool[i] for i in chosen[:size]], split.test))
    needed = list({entry.id: entry for part in parts for side in part for entry in side}.values())
    found = experiment.each("images embedded", experiment.picture, needed)
    pictures = {entry.id: picture for entry, picture in zip(needed, found, strict=True)}
    embedder = models.embedder.get(None)
    start = siglip.build(
        embedder, models.lexicon, experiment.terms, zero_shot=models.zero_shot(embedder)
    )
    start = _CachingTagger(**vars(start))
    return [Lesson(experiment, start, pictures, *part, seed) for seed, part in enumerate(parts)]


@dataclass(frozen=True, eq=False)
class Lesson:
    """The reviewer knows the folder's words only, and F1 counts only those."""

    experiment: Experiment
    start: siglip.SiglipTagger
    pictures: dict[str, Picture]
    reviewed: Sequence[Labelled]
    unseen: Sequence[Labelled]
    seed: int

    def curve(self, reviewer: Reviewer, constants: Constants | None = None) -> list[float]:
        """F1 at the start and after each of `STEPS`. If the questions run out, it stays level."""
        rng = np.random.default_rng(self.seed)
        said: list[dict[str, bool | None]] = [{} for _ in self.reviewed]
        tagger: Tagger = self.start
        curve = [self.f1(tagger)]
        for before, after in zip((0, *STEPS), STEPS, strict=False):
            wanted = after - before
            asked = (
                self._queue(tagger, said, constants)
                if reviewer.queue
                else self._random(tagger, said, rng)
            )
            for row, word in islice(asked, wanted * _MOST_SKIPPED):
                said[row][word] = answer = self._answer(reviewer, row, word, rng)
                if not (wanted := wanted - (answer is not None)):
                    break
            examples = self._examples(said, reviewer)
            if len(examples) >= 2:
                tagger = self.train(examples, constants)
            curve.append(self.f1(tagger))
        return curve

    def _answer(
        self, reviewer: Reviewer, row: int, word: str, rng: np.random.Generator
    ) -> bool | None:
        answer = (word in self.reviewed[row].tags) != (rng.random() < reviewer.mistakes)
        if reviewer.always is not None:
            return reviewer.always
        return answer if reviewer.only in (None, answer) else None

    def _queue(
        self, tagger: Tagger, said: Sequence[dict[str, bool | None]], constants: Constants | None
    ) -> Iterator[tuple[int, str]]:
        embeddings = np.stack([embedding_of(self.pictures[e.id]) for e in self.reviewed])
        candidates = [self.tags(tagger, entry, questions.CANDIDATES) for entry in self.reviewed]
        return questions.best_first(embeddings, candidates, [set(each) for each in said], constants)

    def _random(
        self, tagger: Tagger, said: Sequence[dict[str, bool | None]], rng: np.random.Generator
    ) -> Iterator[tuple[int, str]]:
        pairs = [
            (row, word)
            for row, entry in enumerate(self.reviewed)
            for word in self.tags(tagger, entry)
            if word not in said[row]
        ]
        return (pairs[i] for i in rng.permutation(len(pairs)))

    def _examples(
        self, said: Sequence[dict[str, bool | None]], reviewer: Reviewer
    ) -> list[Example]:
        examples = []
        for entry, answers in zip(self.reviewed, said, strict=True):
            yes, no = (tuple(w for w in answers if answers[w] is kind) for kind in (True, False))
            if yes or no:
                load = partial(self.pictures.__getitem__, entry.id)
                examples.append(Example(load, yes, None, no, () if reviewer.listed else yes))
        return examples

    def train(self, examples: Sequence[Example], constants: Constants | None) -> Tagger:
        experiment, models = self.experiment, self.experiment.context.models
        return experiment.kind.module.train(
            examples,
            experiment.params,
            models.lexicon,
            embedder=models.embedder.get(None),
            terms=experiment.terms,
            training_data=experiment.options.folder.name,
            sample=[self.pictures[entry.id] for entry in self.reviewed],
            collection_size=len(self.reviewed),
            start=self.start,
            constants=constants,
        )

    def f1(self, tagger: Tagger) -> float:
        given = [self.tags(tagger, entry) for entry in self.unseen]
        return float(held_out_quality([entry.tags for entry in self.unseen], given)["f1"])

    def tags(self, tagger: Tagger, entry: Labelled, limit: int | None = None) -> dict[str, float]:
        """The confidence of each given tag that is one of the folder's words, in its spelling."""
        found = tagger.annotate(self.pictures[entry.id], limit=limit).tags
        words = ((self.experiment.folder_word(tag.tag), tag.confidence) for tag in found)
        return {word: confidence for word, confidence in words if word}
