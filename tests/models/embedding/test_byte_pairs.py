"""The quick tokenizer gives the tokens of the library."""

import random

import pytest

from checkpoints import tiny_checkpoint
from harm import HARMS
from support import ROOT
from tagbridge_models.embedding import DEFAULT_MODEL
from tagbridge_models.embedding.siglip2 import byte_pairs
from tagbridge_models.embedding.siglip2.byte_pairs import BytePairs
from tagbridge_models.embedding.siglip2.checkpoint import Checkpoint, locate
from tagbridge_models.embedding.siglip2.inputs import TextReader
from tagbridge_models.files import SHIPPED

PIECES = [
    *" \n\t\r\0▁<>/ab雪山ßİ🦊\U0010ffff\ud800́",
    "  ",
    "<eos>",
    "<pad>",
    "<b>",
    "<mask>",
    "aaa",
]


@pytest.mark.slow
def test_real_and_odd_texts_get_the_tokens_of_the_library(tmp_path, monkeypatch):
    checkpoint = Checkpoint.read(locate(DEFAULT_MODEL, lambda *_: None))
    library, cached = TextReader(checkpoint), tmp_path / "tokens"
    TextReader(checkpoint, cached)
    monkeypatch.setattr(byte_pairs, "_tables", None)  # From here on, they come from the file.
    quick, draw = TextReader(checkpoint, cached), random.Random(0)
    files = SHIPPED / "vocabulary.txt", ROOT / "benchmarks/translations.csv", ROOT / "README.md"
    texts = [line for file in files for line in file.read_text("utf-8").splitlines()]
    texts += ["".join(draw.choices(PIECES, k=draw.randrange(14))) for _ in range(3_000)]
    texts += ["".join(chr(draw.randrange(0x3000)) for _ in range(9)) for _ in range(1_000)]
    texts += [*map(chr, range(256)), " " * 99, "a" * 5_000]
    assert [text for text in texts if quick._tokens(text) != library._tokens(text)] == []
    assert quick.token_ids("a tiger") == library.token_ids("a tiger")

    for harm in HARMS:
        (copy := tmp_path / "copy").write_bytes(cached.read_bytes())
        harm(copy)
        assert byte_pairs.array_file.load(copy, bool) is None, harm


def test_another_kind_of_tokenizer_is_left_to_the_library(tmp_path):
    checkpoint = Checkpoint.read(tiny_checkpoint(tmp_path / "model"))
    assert BytePairs.open(checkpoint.tokenizer_path, tmp_path / "tokens") is None
    assert TextReader(checkpoint, tmp_path / "tokens").token_ids("cat")[:2] == (3, 1)
