import io
import json
import zipfile
from contextlib import suppress

import numpy as np
import pytest

from tagbridge_models.errors import ModelUnavailableError
from tagbridge_models.files import SHIPPED, ModelFile

MODEL = ModelFile({"words": ["猫"]}, {"weights": np.arange(6, dtype=np.float16).reshape(2, 3)})


def test_a_model_comes_back_as_it_was_saved(tmp_path):
    MODEL.save(tmp_path / "new" / "model.npz")
    loaded = ModelFile.load(tmp_path / "new" / "model.npz")
    assert (loaded.manifest, loaded.to_bytes()) == (MODEL.manifest, MODEL.to_bytes())
    np.testing.assert_array_equal(loaded.arrays["weights"], MODEL.arrays["weights"], strict=True)


def test_damage_anywhere_is_named_or_harmless():
    whole = MODEL.to_bytes()
    refused = 0
    for place in range(len(whole)):
        try:
            ModelFile.from_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        except ModelUnavailableError:
            refused += 1
    assert refused > len(whole) // 2


def test_a_newer_format_is_refused():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("manifest.json", json.dumps({"format_version": 99}))
    with pytest.raises(ModelUnavailableError, match="Upgrade"):
        ModelFile.from_bytes(buffer.getvalue())


def test_the_shipped_files_stay_under_15_mb():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 15_000_000


def test_no_changed_byte_gives_another_model():
    model = ModelFile({"words": ["cat"]}, {"a": np.arange(40.0), "b": np.eye(3)})
    whole = model.to_bytes()
    for place in range(len(whole)):
        for bits in (0x01, 0x04, 0x80):
            changed = whole[:place] + bytes([whole[place] ^ bits]) + whole[place + 1 :]
            with suppress(ModelUnavailableError):
                assert ModelFile.from_bytes(changed).to_bytes() == whole, place
