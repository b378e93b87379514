"""Measuring taggers and search on a labelled folder, in an installation of its own."""

import tempfile
from pathlib import Path

from tagbridge.evaluation.embedding_cache import CachingEmbedder
from tagbridge.evaluation.experiment import Experiment, Options, Watch
from tagbridge.evaluation.report import Report
from tagbridge.evaluation.tasks import categories, search, tags, teaching
from tagbridge.services.runtime.context import build_context
from tagbridge.settings import Settings
from tagbridge_models.taggers.registry import (
    DEFAULT_TRAINED_TAGGER,
)
from tagbridge_models.taggers.sc_ct import tagger as sc_ct

__all__ = ["Options", "default_tagger", "evaluate"]

_TASKS = {
    "categories": categories.measure,
    "tags": tags.measure,
    "search": search.measure,
    "teaching": teaching.measure,
}


def default_tagger(settings: Settings, task: str) -> str:
    return {"categories": sc_ct.NAME, "teaching": DEFAULT_TRAINED_TAGGER}.get(task, settings.tagger)


def evaluate(settings: Settings, options: Options, watch: Watch) -> Report:
    """The settings only choose the models. The user's database and files are never opened."""
    with tempfile.TemporaryDirectory(prefix="tagbridge-") as folder:
        places = dict.fromkeys(("database_url", "storage_url", "broker_url"))
        context = build_context(
            settings.model_copy(update={"data_dir": Path(folder), **places}),
            lambda done, total: watch(done // 10**6, total // 10**6, "MB of the model"),
            CachingEmbedder,
        )
        try:
            experiment = Experiment(context, options, watch)
            _TASKS[options.task](experiment)
            return experiment.report
        finally:
            context.database.close()
