"""Each kind of job, and the function that does it."""

from collections.abc import Mapping
from functools import partial

from tagbridge.jobs.run import Task
from tagbridge.services.library import bulk, duplicates
from tagbridge.services.library.history import undoing
from tagbridge.services.runtime.context import Context
from tagbridge.services.tagging import missing_cells, retagging, training
from tagbridge.services.transfer import importing


def tasks(context: Context) -> Mapping[str, Task]:
    return {
        "import": partial(importing.run_import, context),
        "edit": partial(bulk.run_edit, context),
        "undo": partial(undoing.undo_job, context),
        "tag": partial(retagging.tag_pending, context),
        "retag": partial(retagging.retag, context),
        "train": partial(training.train, context),
        missing_cells.JOB: partial(missing_cells.add_cells, context),
        duplicates.JOB: partial(duplicates.compare_all, context),
    }
