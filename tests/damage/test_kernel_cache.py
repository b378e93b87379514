"""Compiled kernels are kept between starts, and compiled again if what was kept is damaged."""

import errno
import importlib
import os
import sys

import pytest

from harm import HARMS

SOURCE = """
from tagbridge_models.vision.compiled import kernel

@kernel
def double(x):
    return 2 * x
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Runs a kernel as a new process would. Returns its result and whether it came from disk."""
    (tmp_path / "one_kernel.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))

    def run(value):
        sys.modules.pop("one_kernel", None)
        double = importlib.import_module("one_kernel").double
        return double(value), bool(double.stats.cache_hits)

    return run


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_kernel_is_compiled_and_kept_again(start, tmp_path, suffix):
    assert [start(2), start(2)] == [(4, False), (4, True)]
    for harm in HARMS:
        (file,) = tmp_path.rglob(f"*.{suffix}")
        harm(file)
        assert [start(2), start(2)] == [(4, False), (4, True)], harm


def test_a_full_disk_neither_stops_a_kernel_nor_mixes_up_its_code(start, tmp_path, monkeypatch):
    start(2)
    next(tmp_path.rglob("*.nbi")).unlink()
    replace = os.replace

    def no_room_for_code(source, target):
        if str(target).endswith(".nbc"):
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", no_room_for_code)
        assert start(0.25) == (0.5, False)
    assert start(0.25) == (0.5, False)
