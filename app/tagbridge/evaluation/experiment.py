"""What the tasks share: the data, its splits, and the tagger under test."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypeVar

from tagbridge.db import collections as rows
from tagbridge.db import vocabulary
from tagbridge.errors import InvalidInputError
from tagbridge.evaluation import datasets, labels
from tagbridge.evaluation.datasets import Labelled, Split
from tagbridge.evaluation.report import Report
from tagbridge.schemas.teaching import TrainingRequest
from tagbridge.services.library import collections
from tagbridge.services.runtime.context import Context
from tagbridge.services.runtime.models import LoadedTagger
from tagbridge.services.tagging import analysis, training
from tagbridge.settings import TaggerName
from tagbridge_models.taggers.base import Example, Picture, Progress
from tagbridge_models.taggers.registry import TAGGERS
from tagbridge_models.terms import Term

T = TypeVar("T")
U = TypeVar("U")

Watch: TypeAlias = Callable[[int, int, str], None]
"""Called with the number done, the total, and the name of what is counted."""


@dataclass(frozen=True)
class Options:
    folder: Path
    task: Literal["categories", "tags", "search", "teaching"]
    tagger: TaggerName
    params: Mapping[str, Any] = field(default_factory=dict)
    builtin: bool = False
    splits: int = 5
    train_images: int | None = None
    examples_per_word: int | None = None
    variants: bool = False
    absent: Path | None = None
    translations: Path | None = None
    details: bool = False


class Experiment:
    def __init__(self, context: Context, options: Options, watch: Watch) -> None:
        self.context, self.options = context, options
        self._watch = watch
        self.kind = TAGGERS[options.tagger]
        # A tagger that corrects the zero-shot one is always trained, on top of either vocabulary.
        self.trains = self.kind.trains and (self.kind.follows_vocabulary or not options.builtin)
        if not self.trains and not self.kind.built_in:
            raise InvalidInputError(f"{options.tagger} has no built-in model. Drop --builtin.")
        tuned = options.params or options.train_images or options.examples_per_word
        if tuned and not self.trains:
            cause = "--builtin" if options.builtin else options.tagger
            raise InvalidInputError(f"{cause} trains nothing. Drop the options for training.")
        self.params: Any = (
            training.parse_params(options.tagger, options.params) if self.trains else None
        )
        self.entries = labels.read_labels(options.folder, context.models.lexicon)
        self.words = sorted({tag for entry in self.entries for tag in entry.tags})
        self.terms = () if options.builtin else tuple(Term(word) for word in self.words)
        """The vocabulary for a tagger that takes one. Empty for the default vocabulary."""
        key = context.models.lexicon.key
        by_key = {key(word): word for word in self.words}
        self.folder_word = cache(lambda tag: by_key.get(key(tag)))
        """A tag in the folder's spelling, or None if the folder does not use it."""
        name = options.folder.resolve().name
        self.report = Report(f"{options.tagger} on {name}: {options.task}")

    def splits(self, label: Literal["category", "tags"]) -> list[Split]:
        """Splits the images that have this label.

        If nothing is trained and the labels name no split, all images are tested.
        """
        usable = [entry for entry in self.entries if getattr(entry, label)]
        if len(usable) < 2:
            raise InvalidInputError(f"This task needs images with `{label}` in labels.csv.")
        if self.trains or any(entry.split for entry in usable):
            found = datasets.splits(usable, self.options.splits)
        else:
            found = [Split([], [], usable)]
        if len(found[0].test) < 2:
            raise InvalidInputError("Fewer than two images are left to test on. Label more.")
        self.report.facts |= {"splits": len(found), "test_images": len(found[0].test)}
        return found

    def training_part(self, entries: Sequence[Labelled]) -> Sequence[Labelled]:
        if self.options.train_images:
            entries = datasets.sample(entries, self.options.train_images)
        if self.options.examples_per_word:
            entries = datasets.with_few_examples(entries, self.options.examples_per_word)
        return entries

    def load_tagger(self, split: Split) -> LoadedTagger:
        """Give the `default` collection the tagger under test, and load it as a server would."""
        context, name = self.context, self.options.tagger
        collection = collections.get(context, "default")
        if self.trains:
            self._train(collection, self.training_part([*split.train, *split.validation]))
        else:
            with context.database.write() as connection:
                rows.outdate(connection, collection.pk, tagger=name)
                if self.kind.built_in == "vocabulary" and not self.options.builtin:
                    terms = tuple(Term(word) for word in self.words)
                    vocabulary.replace(connection, collection.pk, vocabulary.Vocabulary(terms))
        collection = collections.get(context, "default")
        loaded = context.models.tagger(collection, timeout=None, progress=self.progress("words"))
        self.report.facts |= {"model": loaded.label, "vocabulary": len(loaded.tagger.terms)}
        return loaded

    def picture(self, entry: Labelled) -> Picture:
        pixels = labels.pixels_of(entry)
        if not self.kind.uses_embedding:
            return Picture(pixels)
        embedder = self.context.models.embedder.get(None)
        return analysis.embed_pixels(self.context, embedder, pixels).picture()

    def each(self, what: str, work: Callable[[T], U], things: Sequence[T]) -> list[U]:
        results = []
        pool = ThreadPoolExecutor(self.context.settings.threads)
        try:
            for result in pool.map(work, things):
                results.append(result)
                self._watch(len(results), len(things), what)
        finally:
            pool.shutdown(cancel_futures=True)
        return results

    def progress(self, what: str) -> Progress:
        return lambda done, total: self._watch(done, total, what)

    @contextmanager
    def timing(self, images: int) -> Iterator[None]:
        """Note the cost of the first training. Peak memory is the whole process's so far."""
        wall, cpu = time.perf_counter(), time.process_time()
        yield
        facts = self.report.facts
        facts.setdefault("training_images", images)
        facts.setdefault("training_seconds", time.perf_counter() - wall)
        facts.setdefault("training_cpu_seconds", time.process_time() - cpu)
        if sys.platform != "win32":
            import resource

            unit = 1 if sys.platform == "darwin" else 1024
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
            facts.setdefault("peak_memory_mb", peak // 10**6)

    def _train(self, collection: rows.Collection, entries: Sequence[Labelled]) -> None:
        context, name = self.context, self.options.tagger
        examples = labels.pixel_examples(entries)
        self.kind.module.check(examples, self.params)
        embedder = context.models.embedder.get(None) if self.kind.uses_embedding else None
        if embedder:
            pictures = self.each("images embedded", self.picture, entries)
            examples = list(map(_holding, examples, pictures))
        with self.timing(len(entries)):
            tagger = self.kind.module.train(
                examples,
                self.params,
                context.models.lexicon,
                training_data=self.options.folder.name,
                progress=self.progress("training"),
                **({"embedder": embedder, "terms": self.terms} if embedder else {}),
            )
        request = TrainingRequest(tagger=name)
        training.keep(context, collection, request, tagger, embedder)


def _holding(example: Example, picture: Picture) -> Example:
    return replace(example, load=lambda: picture)
