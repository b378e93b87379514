"""Fits the weights with which a picture's other tags choose a tag's sense.

    python scripts/fit_senses.py

Prints the best `lexicon.context.Weights` on the `fit` rows of sense-judgements.csv, and their
result on the `test` rows. The rows are model-written and model-labelled. A sense is right if it
is a kind of one of the row's `kind of` words.
"""

import csv
from dataclasses import replace
from pathlib import Path

from tagbridge.search.index.thesaurus import Thesaurus
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.lexicon.context import SenseChooser, Weights
from tagbridge_models.taggers.siglip.vocabulary import default_subjects, default_vocabulary

SPOILT_COST = 3
"""Most tags have their usual sense, so spoiling a right one costs more than missing a wrong one."""
# Each weight's values, the most cautious first.
CHOICES = {
    "support": (3, 4, 5, 6, 7),
    "margin": (4, 3, 2),
    "described_margin": (1.5, 1, 0.5),
    "guessed_margin": (1, 0.5, 0.25, 0),
    "role": (0, 1, 1.5, 2),
    "subject": (0, 0.05, 0.1, 0.2),
    "listed": (1, 0.5, 0.25, 0),
}


def main() -> None:
    lexicon = Lexicon.load()
    usual = Thesaurus(lexicon, (), (), default_vocabulary()).sense
    subjects = default_subjects()
    with Path(__file__).with_name("sense-judgements.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))

    def is_right(row: dict[str, str], sense: str | None) -> bool:
        kinds = {s for kind in row["kind of"].split("|") for s in lexicon.senses(kind)}
        return sense is not None and not kinds.isdisjoint([sense, *lexicon.ancestors(sense)])

    def outcomes(weights: Weights, split: str) -> list[tuple[bool, bool]]:
        """For each row, whether the usual sense is right, and whether the chosen one is."""
        chooser, found = SenseChooser(lexicon, default_vocabulary(), subjects, weights), []
        for row in (row for row in rows if row["split"] == split):
            before = usual(row["tag"])
            after = chooser.choose([row["tag"], *row["other tags"].split("|")])[0] or before
            found.append((is_right(row, before), is_right(row, after)))
        return found

    def gain(weights: Weights) -> int:
        found = outcomes(weights, "fit")
        return found.count((False, True)) - SPOILT_COST * found.count((True, False))

    # From the weights in use, change one at a time for as long as that helps.
    best, earlier = Weights(), None
    while best != earlier:
        earlier = best
        for name, values in CHOICES.items():
            best = max((best, *(replace(best, **{name: value}) for value in values)), key=gain)
    print(best)
    for split in ("fit", "test"):
        found = outcomes(best, split)
        before, after = map(sum, zip(*found, strict=True))
        spoilt = found.count((True, False))
        print(f"{split}: {before} of {len(found)} right before, {after} after, {spoilt} spoilt")


if __name__ == "__main__":
    main()
