"""Training a classical tagger on a labelled folder, for TAGBRIDGE_MODEL_DIR."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from tagbridge.errors import InvalidInputError, TagbridgeError
from tagbridge.evaluation.datasets import Labelled, read_labels
from tagbridge.formats.images import decode
from tagbridge.services.training import parse_params, with_one_spelling
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers.base import Example, Picture, Progress
from tagbridge_models.taggers.registry import EMBEDDING_TAGGERS, module_of


def train_bundle(
    name: str, params: Mapping[str, Any], data: Path, output: Path, progress: Progress
) -> dict[str, Any]:
    """Uses the `train` split if the labels have one, else every image."""
    if name in EMBEDDING_TAGGERS:
        raise InvalidInputError(
            f"A bundle holds sc-ct and bhmmm. To train {name}, import the folder and drop --data."
        )
    parsed = parse_params(name, params)
    everything = read_labels(data)
    split = [entry for entry in everything if entry.split == "train"]
    chosen = split or everything
    output.mkdir(parents=True, exist_ok=True)
    lexicon = Lexicon.load()
    source = f"{data.resolve().name}{', training split' if split else ''} ({len(chosen):,} images)"
    tagger = module_of(name).train(
        examples_of(chosen, lexicon), parsed, lexicon, training_data=source, progress=progress
    )
    path = output / f"{name}.npz"
    tagger.to_file().save(path)
    info = tagger.info
    return {"tagger": name, "version": info.version, "path": str(path), "quality": info.quality}


def examples_of(entries: Sequence[Labelled], lexicon: Lexicon) -> list[Example]:
    examples = [Example(partial(_load, e.path), e.tags, e.category) for e in entries]
    return with_one_spelling(examples, lexicon)


def _load(path: Path) -> Picture:
    try:
        return Picture(decode(path).pixels)
    except TagbridgeError as error:
        raise type(error)(f"{path}: {error}") from error
