"""A start imports nothing slow that it does not use."""

import subprocess
import sys

import pytest

SLOW = [
    "bs4",
    "nltk",
    "numba",
    "openpyxl",
    "rdflib",
    "rich.progress",
    "scipy.special",
    "tokenizers",
]


@pytest.mark.slow
def test_the_application_and_the_commands_leave_slow_libraries_for_their_first_use():
    code = f"import sys, tagbridge.api, tagbridge.cli; print(*set({SLOW}) & set(sys.modules))"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert run.stdout.split() == []
