"""Helpers that several test modules share."""

import os
from pathlib import Path

import pytest

from quick import skip_if_quick

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("TAGBRIDGE_TEST_DATA", ROOT.parent / "shared" / "data"))


def require(condition, reason):
    """Skip a test whose data or server is missing. In CI nothing may be missing."""
    skip_if_quick()
    if condition:
        return
    if os.environ.get("CI"):
        pytest.fail(f"CI must not skip: {reason}")
    pytest.skip(reason)


def dataset(name):
    """The folder of a real data set, such as `corel5k` or `formats/png`."""
    require((DATA / name).exists(), f"needs the {name} data set in TAGBRIDGE_TEST_DATA")
    return DATA / name
