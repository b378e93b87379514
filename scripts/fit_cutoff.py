"""Prints `WEIGHTS` and `BARS` for app/tagbridge/search/scoring/cutoff.py.

    python scripts/fit_cutoff.py DATA

DATA holds the coco, met and corel5k sets. The collections are samples of corel5k's training split,
the Met paintings and the COCO photos. Present are their own tags, and the captions of every second
COCO photo. Absent are the queries of cutoff-absent.txt. Words of both kinds are also asked in the
model-written translations of cutoff-translations.csv. Embeddings are shared with
`tagbridge evaluate`, so only a first run is slow.
"""

import argparse
import csv
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from tagbridge.evaluation.embedding_cache import CachingEmbedder
from tagbridge.evaluation.labels import pixels_of, read_labels
from tagbridge.search.index.baselines import levels
from tagbridge.search.query.text_vectors import describe
from tagbridge.search.scoring import cutoff
from tagbridge.settings import Settings
from tagbridge_models.embedding import DEFAULT_MODEL
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers import siglip
from tagbridge_models.terms import Term

SAMPLES = {3: 8, 30: 5, 100: 4, 500: 6, 4500: 1}
"""How many collections of each size are drawn from corel5k."""
SHARES = {"met": 3, "coco": 6}
LARGEST = 20_000
"""The bar is extrapolated up to this size. Beyond it, few things are absent."""
REFUSED = 0.94
"""The share of absent queries that each bar keeps out."""
PRESENT, PRESENT_TRANSLATED, ABSENT, ABSENT_TRANSLATED = KINDS = range(4)


def absent_queries() -> list[list[str]]:
    """The old, the modern and the nonsense ones."""
    _, *sections = Path(__file__).with_name("cutoff-absent.txt").read_text().split("\n\n")
    return [section.splitlines()[1:] for section in sections]


def translations(texts, lexicon: Lexicon) -> list[str]:
    with Path(__file__).with_name("cutoff-translations.csv").open(encoding="utf-8") as file:
        _, *rows = csv.reader(file)
    keys = set(map(lexicon.key, texts))
    return [text for row in rows if lexicon.key(row[0]) in keys for text in row[1:]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    lexicon, embedder = (
        Lexicon.load(),
        CachingEmbedder.open(DEFAULT_MODEL, Settings().cache_dir),
    )
    zero_shot = siglip.ZeroShot.for_model(embedder)

    @cache
    def described(text):
        return describe(text, siglip.embed_terms(embedder, [Term(text)])[0], zero_shot)

    @cache
    def embedded(entry):
        return embedder.embed_images([pixels_of(entry)])[0]

    cases = defaultdict(list)

    def add(group, entries, absent, sentences=()):
        vectors = np.array([embedded(entry) for entry in entries])
        stored = levels(vectors, zero_shot.field)
        tags = sorted({tag for entry in entries for tag in entry.tags})
        kinds = (
            [*tags, *sentences],
            translations(tags, lexicon),
            absent,
            translations(absent, lexicon),
        )
        for kind, texts in enumerate(kinds):
            for text in texts:
                vector, unknown = described(text), cutoff.is_unknown(text, lexicon)
                signs = cutoff.features(
                    vectors @ vector.vector, stored, replace(vector, is_unknown=unknown)
                )
                cases[group].append([*signs, kind])

    old, modern, nonsense = absent_queries()
    corel = [entry for entry in read_labels(data / "corel5k", lexicon) if entry.split == "train"]
    for size, count in SAMPLES.items():
        step = len(corel) // size
        for sample in range(count):
            add(size, corel[sample * step // count :: step], old + modern + nonsense)
    add("met", read_labels(data / "met", lexicon), modern + nonsense)
    coco = read_labels(data / "coco", lexicon)
    add("coco", coco, nonsense, [text.rstrip(". ") for e in coco[::2] for text in e.captions])
    report({group: np.array(rows) for group, rows in cases.items()})


def report(cases) -> None:
    """Each size gets its own intercept in the fit, so that the weights say nothing of it."""
    table = np.concatenate(list(cases.values()))
    sizes = [group if group in SAMPLES else 100 for group, rows in cases.items() for _ in rows]
    groups = np.equal.outer(sizes, list(SAMPLES))
    signs, spread = table[:, :-1], table[:, :-1].std(axis=0)
    design = np.hstack([(signs - signs.mean(axis=0)) / spread, groups])
    # The only paintings and the only sentences count more, and a word's six translations less.
    shares = np.concatenate([[SHARES.get(group, 1)] * len(cases[group]) for group in cases])
    shares = shares * np.where(table[:, -1] == PRESENT_TRANSLATED, 0.3, 1)
    fitted = LogisticRegression(max_iter=1000).fit(design, table[:, -1] < ABSENT, shares)
    weights = (fitted.coef_[0, : len(spread)] / spread).round(2)
    print("WEIGHTS =", cutoff.Features(*weights.tolist()))

    def scores(group, kind):
        return cases[group][cases[group][:, -1] == kind, :-1] @ weights

    bars = {size: round(float(np.quantile(scores(size, ABSENT), REFUSED)), 2) for size in SAMPLES}
    bars[LARGEST] = round(
        bars[4500] + (bars[4500] - bars[500]) * np.log(LARGEST / 4500) / np.log(9), 2
    ).item()
    print("BARS =", bars)
    print("# Share answered: present, present translated, absent, absent translated")
    for group in cases:
        size = group if group in SAMPLES else 170
        bar = np.interp(np.log(size), np.log(list(bars)), list(bars.values()))
        answered = (scores(group, kind) >= bar for kind in KINDS)
        print(f"# {group}:", *(f"{some.mean():.0%}" for some in answered if len(some)))


if __name__ == "__main__":
    main()
