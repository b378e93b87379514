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
    if_better: Annotated[
        bool, typer.Option("--if-better", help="Switch only if the result is no worse.")
    ] = False,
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
    if if_better and (data or not activate):
        raise InvalidInputError("--if-better goes with neither --no-activate nor --data.")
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

        request = TrainingRequest(
            tagger=tagger, params=params, activate="if-better" if if_better else activate
        )
        with output.opened_context() as context:
            job_id = training.enqueue(context, collections.get(context, collection), request)
            job = output.run_job(context, job_id, "Training")
        result, report = job.result or {}, job.model_dump(mode="json")
    if as_json:
        output.print_json(report)
        return
    print(f"Trained {tagger}, version {result['version']}.")
    if new_words := result.get("new_words"):
        print(f"The commonest words that it adds from people's tags: {', '.join(new_words)}.")
    figures = [
        ("pictures" if name == "held_out" else name, value)
        for name, value in result["quality"].items()
        if isinstance(value, int | float)
    ]
    output.print_table(["held-out figure", "value"], [(name, round(v, 3)) for name, v in figures])
    if compared := result.get("compared"):
        _print_comparison(compared, activated=result["activated"])
    if reason := result.get("reason"):
        print(reason)


def _print_comparison(compared: Mapping[str, Any], *, activated: bool) -> None:
    if compared["decisions"]:
        print(f"\nOn the same {compared['decisions']:,} held-out decisions:")
        before, after = compared["before"], compared["after"]
        rows = [(name, round(before[name], 3), round(after[name], 3)) for name in after]
        output.print_table(["figure", "tagger in use", "new model"], rows)
    if not compared["before_is_held_out"]:
        print("The model in use may have been trained on these, so its figures are too high.")
    print("The collection now uses it." if activated else "The collection keeps its tagger.")
