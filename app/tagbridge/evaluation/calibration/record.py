"""Builds the whole record of an embedding model, for `tagbridge calibrate`."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from threadpoolctl import threadpool_limits

from tagbridge.errors import InvalidInputError
from tagbridge.evaluation import datasets, labels
from tagbridge.evaluation.calibration import default_tags, people, search, tags
from tagbridge.evaluation.embedding_cache import CachingEmbedder
from tagbridge.evaluation.experiment import Watch
from tagbridge.settings import Settings
from tagbridge_models.embedding import Embedder, ModelRecord
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers.base import Picture
from tagbridge_models.taggers.siglip import ZeroShot
from tagbridge_models.taggers.siglip.vocabulary import embed_default_vocabulary

SECTIONS = ("tags", "search", "people")
_SETS = ("coco", "met", "corel5k")
_TRAINING_DATA = (
    "SigLIP 2, zero-shot; confidence fitted on images from COCO, The Met Open Access "
    "and the Corel 5k training split"
)


def calibrate(
    settings: Settings,
    model: str,
    data: Path,
    output: Path,
    watch: Watch,
    *,
    corel_images: int,
    sections: Collection[str] = SECTIONS,
) -> ModelRecord:
    """Fit `sections` of the record of `model`, and write the record to `output`.

    Embeddings are cached, so a run that was stopped goes on where it was.
    """
    if missing := [name for name in _SETS if not (data / name / "labels.csv").is_file()]:
        raise InvalidInputError(
            f"{data} lacks the labelled sets {', '.join(missing)}. "
            "docs/evaluation.md says where they can be had."
        )
    if unknown := sorted(set(sections) - set(SECTIONS)):
        raise InvalidInputError(f"A record has no section {unknown[0]}. Use {', '.join(SECTIONS)}.")
    # After each small product, BLAS's idle threads spin on the cores that embedding needs.
    threadpool_limits(1, "blas")
    embedder = CachingEmbedder.open(
        model,
        settings.cache_dir,
        precision=settings.embedding_precision,
        device=settings.device,
        threads=settings.threads,
        progress=lambda done, total: watch(done // 10**6, total // 10**6, "MB of the model"),
    )
    folder = embedder.record.folder
    if set(sections) != set(SECTIONS) and not (folder and folder.resolve() == output.resolve()):
        raise InvalidInputError("To refit only some sections, write to the model's own record.")
    output.mkdir(parents=True, exist_ok=True)
    # Each step builds on the record as the steps before it left it.
    if "tags" in sections:
        embedder.record = _fit_tags(embedder, data, corel_images, output, watch)
    if "search" in sections:
        watch(0, 1, "constants of search")
        fitted = search.fit(embedder, data, corel_images=corel_images)
        embedder.record = embedder.record.with_section(search=fitted).save(output)
    if "people" in sections:
        watch(0, 1, "guard for people")
        people.fit(embedder, data).save(output)
    return embedder.record


def _fit_tags(
    embedder: Embedder, data: Path, corel_images: int, output: Path, watch: Watch
) -> ModelRecord:
    lexicon = Lexicon.load()
    samples = {name: _sample(embedder, data / name, corel_images, lexicon, watch) for name in _SETS}
    vocabulary = embed_default_vocabulary(embedder, lambda done, all: watch(done, all, "words"))
    background = tags.background(list(samples.values()))
    record = embedder.record
    whole, cell = background
    zero_shot = ZeroShot(record.identity, vocabulary.vectors, whole, cell, record.tags)
    fitted = {"training_data": _TRAINING_DATA, **tags.fit(embedder, zero_shot, samples, lexicon)}
    zero_shot = replace(zero_shot, constants={**record.tags, **fitted})
    watch(0, 1, "judged default tags")
    fitted["plainness"] = default_tags.fit(embedder, zero_shot, data)
    return replace(record, tags=fitted).save(output, vocabulary=vocabulary, background=background)


def _sample(
    embedder: Embedder, folder: Path, most: int, lexicon: Lexicon, watch: Watch
) -> tags.Sample:
    """A seeded part of the training split, or every second picture of a set without a split."""
    entries = labels.read_labels(folder, lexicon)
    training = [entry for entry in entries if entry.split == "train"]
    entries = datasets.sample(training, most) if training else entries[::2]
    pictures = []
    for entry in entries:
        pictures.append(Picture(None, *embedder.embed_picture(labels.pixels_of(entry))))
        watch(len(pictures), len(entries), f"pictures of {folder.name}")
    return tags.Sample(entries, pictures, is_complete=folder.name == "coco")
