"""Imports of a folder, a zip or a catalogue: read the source, plan the difference, apply it.

`sources` reads. `planning` decides which picture each file and each row is about.
`reading` does the slow work on files, and `applying` stores and reports. `running` is the job
that leads through these. A dry run takes every step but the storing.
"""

from tagbridge.services.transfer.importing.requests import Options, enqueue_path, enqueue_upload
from tagbridge.services.transfer.importing.running import run_import

__all__ = ["Options", "enqueue_path", "enqueue_upload", "run_import"]
