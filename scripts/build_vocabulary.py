"""Rebuilds models/tagbridge_models/data/vocabulary.npz from vocabulary.txt.

    python scripts/build_vocabulary.py DATA CACHE

DATA holds the coco, met and corel5k sets. CACHE keeps the compiled model. Only new prompts are
embedded, but the images that calibration needs take several minutes.
"""

import argparse
import csv
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tagbridge.formats.images import decode
from tagbridge_models.arrays import Doubles, Floats
from tagbridge_models.embedding import DEFAULT_MODEL, Embedder
from tagbridge_models.files import ModelFile
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.logistic import fit_logistic
from tagbridge_models.taggers.siglip.scoring import Weights, ZeroShot
from tagbridge_models.taggers.siglip.vocabulary import (
    VECTORS_PATH,
    TextEmbedder,
    default_vocabulary,
    embed_terms,
    prompt,
)
from tagbridge_models.terms import Term

JUDGEMENTS = Path(__file__).with_name("vocabulary-judgements.csv")
COREL_IMAGES = 1000
COMMONNESS = -5.0
"""Set by F1 on training images. The likelihood asks for more, which buries words such as "sky"."""
TRAINING_DATA = (
    "SigLIP 2, zero-shot; confidence fitted on images from COCO, The Met Open Access "
    "and the Corel 5k training split"
)


@dataclass(frozen=True)
class Sample:
    names: list[str]
    images: Floats
    tags: list[set[str]]


def read_sample(folder: Path, embedder: Embedder) -> Sample:
    """A seeded part of the training split, or every other image of a set that has no split."""
    with (folder / "labels.csv").open(encoding="utf-8") as stream:
        rows = list(csv.DictReader(stream))
    if "split" in rows[0]:
        rows = [row for row in rows if row["split"] == "train"]
        rows = [rows[i] for i in np.random.default_rng(0).permutation(len(rows))[:COREL_IMAGES]]
    else:
        rows = rows[::2]
    pictures = (decode(folder / "images" / row["image"]).pixels for row in rows)
    images = np.vstack([embedder.embed_images([pixels]) for pixels in pictures])
    tags = [set(filter(None, row["tags"].split("|"))) for row in rows]
    return Sample([row["image"] for row in rows], images, tags)


def fit_weights(
    zero_shot: ZeroShot, samples: Sequence[Sample], embed: Callable[[list[Term]], Floats]
) -> Weights:
    """Each set gets its own intercept. The first set's is kept, as only its labels are complete."""
    designs, truths = [], []
    for number, sample in enumerate(samples):
        counts = Counter(tag for tags in sample.tags for tag in tags)
        tags = sorted(tag for tag, count in counts.items() if count > 1 or number == 0)
        texts = embed([Term(tag) for tag in tags])
        words = zero_shot.word_features(texts)
        matches = zero_shot.matches(sample.images, sample.images @ texts.T, words)
        features = (*words, zero_shot.context(sample.images), *np.eye(len(samples))[number])
        columns = np.broadcast_arrays(matches, *features)
        designs.append(np.stack([column.ravel() for column in columns], axis=1))
        truths += [tag in given for given in sample.tags for tag in tags]
    design = np.vstack(designs)
    free = np.delete(design, 1, axis=1)
    fitted = fit_logistic(free, truths, offset=COMMONNESS * design[:, 1])
    weights = np.insert(fitted, 1, COMMONNESS)
    return Weights(*(round(float(value), 3) for value in weights[: len(Weights._fields)]))


def plainness_features(lexicon: Lexicon) -> Doubles:
    """How often each word is used in its sense, and how many of the others are kinds of it."""
    terms = default_vocabulary()
    kinds = Counter(above for term in terms for above in lexicon.ancestors(term.synset or ""))
    rows = []
    for term in terms:
        uses = sum(m.uses for m in lexicon.meanings(term.tag) if m.sense == term.synset)
        own_sense = term.synset in lexicon.senses(term.tag)
        below = kinds[term.synset or ""] if own_sense else 0
        rows.append((np.log1p(min(uses, 50)), np.log1p(min(below, 20)), 1.0))
    return np.array(rows)


def fit_plainness(zero_shot: ZeroShot, samples: dict[str, Sample]) -> Floats:
    """Each default word's correction in log-odds, from the model-labelled judgements."""
    features = plainness_features(Lexicon.load())
    places = {term.tag: index for index, term in enumerate(default_vocabulary())}
    judged = []
    with JUDGEMENTS.open(encoding="utf-8") as stream:
        for row in csv.DictReader(stream):
            sample = samples[row["set"]]
            image = sample.images[sample.names.index(row["image"])]
            logits = zero_shot.logits(image[None], zero_shot.field)[0]
            for verdict in ("right", "wrong"):
                known = [places[tag] for tag in row[verdict].split("|") if tag in places]
                judged += [(index, verdict == "right", logits[index]) for index in known]
    indexes, truth, offsets = map(np.array, zip(*judged, strict=True))
    weights = fit_logistic(features[indexes], truth, offset=offsets)
    return (features @ weights).astype(np.float32)


def build(embedder: TextEmbedder, samples: dict[str, Sample]) -> ModelFile:
    terms = default_vocabulary()
    vectors = embed_terms(embedder, terms).astype(np.float16)
    background = np.mean([sample.images.mean(axis=0) for sample in samples.values()], axis=0)
    unfitted = Weights(0, 0, 0, 0, 0)
    zero_shot = ZeroShot(embedder.identity, vectors.astype(np.float32), background, unfitted)
    weights = fit_weights(zero_shot, list(samples.values()), lambda t: embed_terms(embedder, t))
    plainness = fit_plainness(replace(zero_shot, weights=weights), samples)
    manifest = {
        "name": "vocabulary",
        "embedding_model": embedder.identity,
        "prompts": [prompt(term.tag, term.description) for term in terms],
        "weights": weights._asdict(),
        "training_data": TRAINING_DATA,
    }
    arrays = {"vectors": vectors, "background": background, "plainness": plainness}
    return ModelFile(manifest, arrays)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cache", type=Path)
    arguments = parser.parse_args()
    embedder = Embedder.open(DEFAULT_MODEL, arguments.cache, precision="float32")
    sets = ("coco", "met", "corel5k")
    samples = {name: read_sample(arguments.data / name, embedder) for name in sets}
    build(embedder, samples).save(VECTORS_PATH)


if __name__ == "__main__":
    main()
