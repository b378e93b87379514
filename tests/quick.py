"""A pytest plugin for `--quick`, which runs the fast tests that need nothing but the checkout.

A test leaves the tier when it asks for a data set, a server or a browser through `support.require`,
starts another Python, or opens the embedding model. Any other test that takes more than about a
second is marked `slow`.
"""

import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

_VARIABLE = "TAGBRIDGE_TEST_QUICK"


def skip_if_quick():
    if _VARIABLE in os.environ:
        pytest.skip("not in the quick tier")


def is_downloaded(model):
    """Whether a model's name is one for the hub. Tests give their own models absolute paths."""
    return not Path(model).is_absolute()


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="run only the quick tier of tests")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left out by --quick")
    if config.getoption("quick"):
        os.environ[_VARIABLE] = "1"
        config.option.reportchars = "fE"


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow"):
        skip_if_quick()


@pytest.fixture(scope="session", autouse=True)
def quick_tier(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.config.getoption("quick"):
            _open_no_downloaded_model(patch)
            _start_no_python(patch)
        yield


def _open_no_downloaded_model(patch):
    from tagbridge_models.embedding import Embedder
    from tagbridge_models.errors import ModelUnavailableError

    open_model = Embedder.open.__func__

    def open_unless_downloaded(kind, model, *arguments, **options):
        if not is_downloaded(model):
            return open_model(kind, model, *arguments, **options)
        if threading.current_thread() is threading.main_thread():
            skip_if_quick()
        raise ModelUnavailableError("The quick tier has no model. Mark this test `slow`.")

    patch.setattr(Embedder, "open", classmethod(open_unless_downloaded))


def _start_no_python(patch):
    class Popen(subprocess.Popen):
        def __init__(self, command, *arguments, **options):
            if command[0] == sys.executable:
                skip_if_quick()
            super().__init__(command, *arguments, **options)

    patch.setattr(subprocess, "Popen", Popen)
