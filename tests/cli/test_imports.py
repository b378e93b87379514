"""A start imports nothing slow that it does not use."""

import subprocess
import sys

import pytest
from alembic.script import ScriptDirectory

import tagbridge_migrations
from tagbridge.db import revisions

SLOW = [
    "alembic",
    "bs4",
    "nltk",
    "numba",
    "openpyxl",
    "rdflib",
    "rich.progress",
    "scipy.special",
    "tifffile",
    "tokenizers",
]


def test_the_names_of_the_migrations_tell_the_newest_revision():
    assert revisions.newest() == ScriptDirectory(*tagbridge_migrations.__path__).get_current_head()


@pytest.mark.slow
def test_the_application_and_the_commands_leave_slow_libraries_for_their_first_use():
    code = f"import sys, tagbridge.api, tagbridge.cli; print(*set({SLOW}) & set(sys.modules))"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert run.stdout.split() == []
