"""A pytest plugin that makes runs faster, with or without `-n auto`."""

import gc
import os
import sys

import pytest

# Where writing bytecode is turned off, as in many containers, each of the many processes that tests
# start would compile every library again. That takes longer than most of these tests.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

# Files go to the workers whole, in order. These take longest, and would leave a core idle if they
# came last.
_FIRST = ("tests/web/", "tests/cluster/", "tests/evaluation/", "tests/api/", "tests/cli/")


def pytest_configure(config):
    if config.getoption("numprocesses"):
        # The workers inherit this. They fill the cores already, and idle BLAS threads spin.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    if "PYTEST_XDIST_WORKER" in os.environ:
        items.sort(key=lambda item: not item.nodeid.startswith(_FIRST))


def pytest_collection_finish():
    # The imported libraries stay to the end, so the garbage collector need not search them again.
    gc.collect()
    gc.freeze()
