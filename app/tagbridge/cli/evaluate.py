"""`tagbridge evaluate`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from tagbridge.cli import output
from tagbridge.tagger_names import TaggerName


def evaluate(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="images/ beside labels.csv.")],
    task: Annotated[Literal["categories", "tags", "search", "teaching"], typer.Option()] = "tags",
    tagger: Annotated[
        TaggerName | None,
        typer.Option(
            help="By default sc-ct for categories, learned for teaching, else TAGBRIDGE_TAGGER."
        ),
    ] = None,
    param: output.Params = None,
    builtin: Annotated[
        bool, typer.Option("--builtin", help="Test the shipped model or vocabulary as it is.")
    ] = False,
    splits: Annotated[
        int, typer.Option(min=1, help="How many random splits, if the labels have none.")
    ] = 5,
    train_images: Annotated[
        int | None, typer.Option(min=1, help="Train on only this many images.")
    ] = None,
    examples_per_word: Annotated[
        int | None, typer.Option(min=1, help="Train with each word on only this many images.")
    ] = None,
    variants: Annotated[
        bool, typer.Option("--variants", help="Also compare mixture orders, priors or reviewers.")
    ] = False,
    absent: Annotated[
        Path | None, typer.Option(help="Queries that should find nothing, one a line.")
    ] = None,
    translations: Annotated[
        Path | None, typer.Option(help="A table of the folder's words in other languages.")
    ] = None,
    details: Annotated[
        bool, typer.Option("--details", help="Also search for cut-outs of the images.")
    ] = False,
    report_folder: Annotated[
        Path | None, typer.Option("--report", metavar="DIR", help="Write index.html there.")
    ] = None,
    as_json: output.AsJson = False,
) -> None:
    """Measure a tagger on a labelled folder. Example: tagbridge evaluate photos --task tags"""
    from tagbridge.evaluation import page
    from tagbridge.evaluation import run as service
    from tagbridge.evaluation.report import heading, shown
    from tagbridge.settings import Settings

    settings = Settings()
    options = service.Options(
        folder,
        task,
        tagger or service.default_tagger(settings, task),
        output.parse_params(param),
        builtin,
        splits,
        train_images,
        examples_per_word,
        variants or (task == "categories" and report_folder is not None),
        absent,
        translations,
        details,
    )
    if report_folder:
        report_folder.mkdir(parents=True, exist_ok=True)
    with output.progress_bar("Evaluating") as update:
        report = service.evaluate(settings, options, update)
    if report_folder:
        (report_folder / "index.html").write_text(page.render(report), "utf-8")
    if as_json:
        output.print_json(asdict(report))
        return
    print(output.safe(report.title))
    for name, value in report.facts.items():
        print(output.safe(f"  {heading(name)}: {shown(value)}"))
    for table in report.tables.values():
        if table.rows and not table.long:
            print(f"\n{table.title}")
            cells = [[shown(row.get(name, "")) for name in table.columns] for row in table.rows]
            output.print_table([heading(name) for name in table.columns], cells)
