"""Pictures and texts as the towers take them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from tagbridge_models.arrays import Floats, Pixels
from tagbridge_models.embedding.siglip2.byte_pairs import BytePairs
from tagbridge_models.embedding.siglip2.checkpoint import Checkpoint, damaged

_PAD = 0
# No token is this long, so the model never sees past `positions` times this many characters.
_LONGEST_TOKEN = 64


def image_input(checkpoint: Checkpoint, image: Pixels) -> Floats:
    """Squeeze an image into the model's square and cut it up: (1, patches, values)."""
    side = checkpoint.image_side
    patch = checkpoint.shape("vision_model.embeddings.patch_embedding.weight")[-1]
    grid = side // patch
    square = np.asarray(Image.fromarray(image).resize((side, side), Image.Resampling.BILINEAR))
    cells = square[: grid * patch, : grid * patch].reshape(grid, patch, grid, patch * 3)
    patches = cells.transpose(0, 2, 1, 3).reshape(1, grid * grid, -1)
    return patches.astype(np.float32) / np.float32(127.5) - np.float32(1)


def sample_picture(seed: int) -> Pixels:
    """Overlapping shaded discs of all sizes, which have roughly the statistics of a photo."""
    rng = np.random.default_rng(seed)
    rows, columns = np.mgrid[:240, :320]
    picture = np.zeros((240, 320, 3))
    for radius in 400 / np.arange(1, 120) ** 0.9:
        distance = np.hypot(rows - 240 * rng.random(), columns - 320 * rng.random()) / radius
        inside = distance < 1
        picture[inside] = (160 * rng.random() + 95 * rng.random(3)) * (
            1 - distance[inside, None] / 3
        )
    return picture.astype(np.uint8)


class TextReader:
    """Lower case, cut to length, an end mark, then padding that the model attends to."""

    def __init__(self, checkpoint: Checkpoint, cached: Path | None = None) -> None:
        """`cached` is a file in which to keep the tokenizer's tables."""
        self._checkpoint = checkpoint
        self._positions = checkpoint.shape("text_model.embeddings.position_embedding.weight")[0]
        quick = cached and BytePairs.open(checkpoint.tokenizer_path, cached)
        self._tokenizer = quick or _AnyTokenizer(checkpoint)

    def truncates(self, text: str) -> bool:
        return len(self._tokens(text)) >= self._positions

    def token_ids(self, text: str) -> tuple[int, ...]:
        tokens = [*self._tokens(text)[: self._positions - 1], self._tokenizer.end]
        return (*tokens, *[_PAD] * (self._positions - len(tokens)))

    def text_input(self, token_ids: Sequence[int]) -> Floats:
        """The table is half of the checkpoint, so it is mapped only while rows are gathered."""
        table = self._checkpoint["text_model.embeddings.token_embedding.weight"]
        return table[list(token_ids)][None]

    def _tokens(self, text: str) -> list[int]:
        start = text[: self._positions * _LONGEST_TOKEN].lower()
        # Half a surrogate pair is valid in JSON but not in UTF-8.
        return self._tokenizer.encode(start.encode(errors="replace").decode())


class _AnyTokenizer:
    def __init__(self, checkpoint: Checkpoint) -> None:
        from tokenizers import Tokenizer

        try:
            self._tokenizer = Tokenizer.from_file(str(checkpoint.tokenizer_path)).compile()
        # The library raises plain exceptions.
        except Exception as error:
            raise damaged(checkpoint.folder, error) from error
        end = self._tokenizer.token_to_id("<eos>")
        if end is None:
            raise damaged(checkpoint.folder, "its tokenizer has no <eos>")
        self.end = end

    def encode(self, text: str) -> list[int]:
        """A user's "<eos>" stays text."""
        encoding = self._tokenizer.encode(
            text,
            add_special_tokens=False,
            encode_special_tokens=True,
            padding=None,
            truncation=None,
        )
        return list(encoding.ids)
