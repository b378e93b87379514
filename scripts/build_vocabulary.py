"""Brings the built-in models' records up to date with vocabulary.txt.

    python scripts/build_vocabulary.py

Only new and changed words are embedded. The calibration stays as it is.
"""

import argparse

import numpy as np

from tagbridge.settings import Settings
from tagbridge_models.embedding import Embedder
from tagbridge_models.embedding.record import VOCABULARY_FILE, shipped_records
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers.siglip import plainness
from tagbridge_models.taggers.siglip.vocabulary import embed_default_vocabulary


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    np.save(plainness.COUNTS_PATH, plainness.count(Lexicon.load()))
    for name, record in shipped_records().items():
        vocabulary = embed_default_vocabulary(Embedder.open(name, Settings().cache_dir))
        new = set(vocabulary.texts) - set(record.vocabulary.texts)
        vocabulary.save(record.folder / VOCABULARY_FILE)
        print(f"{name}: {len(vocabulary.texts)} words, {len(new)} of them new")


if __name__ == "__main__":
    main()
