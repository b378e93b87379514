"""`tagbridge train`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from tagbridge.cli import output
from tagbridge.errors import InvalidInputError
from tagbridge.tagger_names import TrainableTaggerName
from tagbridge_models.taggers.registry import (
    DEFAULT_TRAINED_TAGGER,
)


def train(
    tagger: Annotated[TrainableTaggerName, typer.Option()] = DEFAULT_TRAINED_TAGGER,
    param: output.Params = None,
    collection: output.CollectionName = "default",
    activate: Annotated[bool, typer.Option(help="Switch the collection to the result.")] = True,
    data: Annotated[
        Path | None, typer.Option(help="Train on this labelled folder instead of a collection.")
    ] = None,
    folder: Annotated[
        Path | None, typer.Option("--output", help="With --data: the folder to write the model to.")
    ] = None,
    as_json: output.AsJson = False,
) -> None:
    """Train a tagger on human tags. Example: tagbridge train --tagger bhmmm --param seed=1"""
    if (data is None) != (folder is None):
        raise InvalidInputError("--data and --output go together. Give both or neither.")
    params = output.parse_params(param)
    if data and folder:
        from tagbridge.evaluation.bundles import train_bundle

        with output.progress_bar("Training") as update:
            result: Mapping[str, Any] = train_bundle(tagger, params, data, folder, update)
        report = result
    else:
        from tagbridge.schemas.teaching import TrainingRequest
        from tagbridge.services.library import collections
        from tagbridge.services.tagging import training

        request = TrainingRequest(tagger=tagger, params=params, activate=activate)
        with output.opened_context() as context:
            job_id = training.enqueue(context, collections.get(context, collection), request)
            job = output.run_job(context, job_id, "Training")
        result, report = job.result or {}, job.model_dump(mode="json")
    if as_json:
        output.print_json(report)
        return
    print(f"Trained {tagger}, version {result['version']}.")
    figures = [
        (name, value) for name, value in result["quality"].items() if isinstance(value, int | float)
    ]
    output.print_table(["held-out figure", "value"], [(name, round(v, 3)) for name, v in figures])
