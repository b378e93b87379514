"""`tagbridge review` and `tagbridge quality`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tagbridge.cli import output

if TYPE_CHECKING:
    from tagbridge.schemas.teaching import Question
    from tagbridge.services.library.presenter import Presenter
    from tagbridge.services.runtime.context import Context

_CHOICES = ("y", "n", "s", "q")


def review(
    purpose: Annotated[
        Literal["teach", "audit"],
        typer.Option(help="The most instructive questions, or a fair sample for `quality`."),
    ] = "teach",
    limit: Annotated[int, typer.Option(min=1, max=1000, help="How many questions.")] = 20,
    answer: Annotated[
        bool, typer.Option("--answer", help="Ask each question here, and store the answers.")
    ] = False,
    collection: output.CollectionName = "default",
    as_json: output.AsJson = False,
) -> None:
    """List or answer questions about machine tags. Example: tagbridge review --answer"""
    from tagbridge.services.library import collections
    from tagbridge.services.library.presenter import Links
    from tagbridge.services.tagging import review as service

    if answer and as_json:
        raise typer.BadParameter("--answer asks questions and prints no JSON. Drop one of them.")
    with output.opened_context() as context:
        presenter = collections.presenter(context, collections.get(context, collection), Links())
        found = service.review(context, presenter, limit, purpose)
        if answer and found.items:
            then = "train" if purpose == "teach" else "quality"
            with TemporaryDirectory(prefix="tagbridge-review-") as folder:
                count = _ask(context, presenter, found.items, Path(folder))
            print(f"Answers stored: {count}. Run `tagbridge {then}` to use them.")
            return
    if as_json:
        output.print_json(found.model_dump(mode="json"))
    elif found.items:
        rows = [(item.image.id, item.tag.tag, f"{item.tag.confidence:.2f}") for item in found.items]
        output.print_table(("id", "tag", "confidence"), rows)
    else:
        print("There is nothing to review.")


def quality(
    precision: Annotated[
        float, typer.Option(min=0.5, max=0.999, help="The share of tags that must be right.")
    ] = 0.9,
    collection: output.CollectionName = "default",
    as_json: output.AsJson = False,
) -> None:
    """Show the confidence that reaches a precision. Example: tagbridge quality --precision 0.9"""
    from tagbridge.services.library import collections
    from tagbridge.services.tagging import audit

    with output.opened_context() as context:
        found = audit.quality(context, collections.get(context, collection), precision)
    if as_json:
        output.print_json(found.model_dump(mode="json"))
        return
    print(found.detail)
    if found.answers:
        rows: list[tuple[str, float | None]] = [("answers", found.answers)]
        if found.min_confidence is None:
            # A lower bound would read as the assurance that was just denied.
            rows.append(("share of the sample that was right", found.precision.estimate))
        else:
            rows += [
                ("precision", found.precision.estimate),
                ("precision, at least", found.precision.low),
                ("share of machine tags that pass", found.coverage),
            ]
        output.print_table(("figure", "value"), rows)
    if found.min_confidence is None:
        print("To answer questions, run `tagbridge review --purpose audit --answer`.")


def _ask(
    context: "Context", presenter: "Presenter", questions: list["Question"], folder: Path
) -> int:
    """Returns the number of answers. Each is stored at once, so quitting loses none."""
    from tagbridge.services.library import images
    from tagbridge.services.library.edits import Edit

    answers = 0
    for number, question in enumerate(questions, 1):
        print(_preview(context, presenter, question.image.id, folder / f"{number}.jpg"))
        prompt = output.safe(f"{question.image.id}: does {question.tag.tag!r} fit?")
        reply = ""
        while reply not in _CHOICES:
            reply = typer.prompt(f"{prompt} [y]es, [n]o, [s]kip, [q]uit").strip().lower()[:1]
        if reply == "q":
            break
        if reply != "s":
            word = (question.tag.tag,)
            edit = Edit(add_tags=word) if reply == "y" else Edit(reject_tags=word)
            images.edit(context, presenter, question.image.id, edit)
            answers += 1
    return answers


def _preview(context: "Context", presenter: "Presenter", id: str, path: Path) -> str:
    """Says where the picture can be seen. It is copied, because the store may be on S3."""
    from tagbridge.errors import NotFoundError
    from tagbridge.services.library import files, images

    try:
        with files.open_rendition(
            context, images.find(context, presenter.collection, id), "preview"
        ) as file:
            path.write_bytes(file.read())
    except NotFoundError:
        return "The picture's file is missing."
    return f"Picture: {path}"
