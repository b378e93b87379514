"""What all commands share: common options, progress bars, and safe printing."""

import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tagbridge.errors import InvalidInputError, TagbridgeError

if TYPE_CHECKING:
    from rich.progress import Progress

    from tagbridge.schemas.jobs import Job
    from tagbridge.services.runtime.context import Context
    from tagbridge.services.runtime.embedder import EmbedderSource
    from tagbridge.settings import Settings
    from tagbridge_models.embedding.embedder import TowerName

# A thread gives up Python's interpreter lock at each query or read, and then waits this long to get
# it back from one that computes. At the default of 5 ms, an import makes every request slow.
_SWITCH_SECONDS = 0.0001

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
CollectionName = Annotated[str, typer.Option("--collection", help="The collection.")]
Params = Annotated[
    list[str] | None,
    typer.Option("--param", metavar="KEY=VALUE", help="A parameter of the tagger; repeatable."),
]


def explain(error: Exception) -> str | None:
    """One line for a failure that the user can act on, or None for a bug."""
    from pydantic import ValidationError

    from tagbridge_models.errors import ModelError

    if isinstance(error, ValidationError):
        first = error.errors()[0]
        name = str(first["loc"][0])
        name = f"TAGBRIDGE_{name.upper()}" if error.title == "Settings" else name
        return f"{name}: {first['msg']}."
    if isinstance(error, OSError) and error.strerror:
        return safe(f"{error.filename}: {error.strerror}." if error.filename else error.strerror)
    return safe(str(error)) if isinstance(error, TagbridgeError | ModelError) else None


def safe(text: object) -> str:
    """Users' text with control characters escaped, so that it cannot send terminal commands."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda m: ascii(m[0])[1:-1], str(text))


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=2))


def print_table(headers: Sequence[str], rows: Sequence[Sequence[object]], title: str = "") -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(title=Text(safe(title)) if title else None, title_justify="left", box=None)
    for header in headers:
        table.add_column(Text(safe(header)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(safe(cell)) for cell in row))
    console = Console()
    # Lines are not wrapped in a pipe, so that grep finds a long id.
    (console if console.is_terminal else Console(width=1000)).print(table)


def parse_params(pairs: Sequence[str] | None) -> dict[str, Any]:
    params = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise InvalidInputError(f"--param takes KEY=VALUE, not {pair!r}.")
        params[key.strip()] = None if value == "null" else value
    return params


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[..., None]]:
    """Gives `update(done, total, note="")`. The bar shows on a terminal, from the first update."""
    shown: list[Progress] = []
    with ExitStack() as stack:

        def update(done: int, total: int | None, note: str = "") -> None:
            if not shown:
                shown.append(bar := _bar(label))
                bar.start()
                stack.callback(lambda: bar.stop() if bar.live.is_started else None)
            shown[0].update(shown[0].task_ids[0], completed=done, total=total, note=note)

        yield update


def _bar(label: str) -> "Progress":
    from rich import progress as bars  # Slow to import, and most commands show no bar.
    from rich.console import Console

    console = Console(stderr=True)
    display = bars.Progress(
        "{task.description}",
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        "{task.fields[note]}",
        bars.TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )
    display.add_task(label, total=None, note="")
    return display


@contextmanager
def opened_context(*towers: "TowerName") -> Iterator["Context"]:
    """Opens the installation of the environment's settings. A model download shows a bar.

    `towers` are those that the command will probably need.
    """
    from tagbridge.settings import Settings

    with progress_bar("Downloading the embedding model (MB)") as update:

        def downloaded(done: int, total: int) -> None:
            update(done // 10**6, total // 10**6)

        settings = Settings()
        with embedder_source(settings, towers, downloaded) as source:
            from tagbridge.services.runtime.context import open_context

            with open_context(settings, source) as context:
                yield context


@contextmanager
def embedder_source(
    settings: "Settings",
    towers: Sequence["TowerName"],
    on_download: Callable[[int, int], None] = lambda done, total: None,
    *,
    try_out: bool = False,
) -> Iterator["EmbedderSource"]:
    """It loads these towers beside the imports that follow, if the default tagger embeds."""
    from tagbridge.services.runtime.embedder import EmbedderSource
    from tagbridge_models.taggers.registry import TAGGERS

    source = EmbedderSource(settings, on_download)
    if towers:
        sys.setswitchinterval(_SWITCH_SECONDS)
        if TAGGERS[settings.tagger].uses_embedding:
            source.load_ahead(*towers, try_out=try_out)
    try:
        yield source
    finally:
        source.finish_loading()


def run_job(context: "Context", job_id: str, label: str) -> "Job":
    """Run a job here under a progress bar. Raises unless it succeeds."""
    from tagbridge.services.background.tasks import tasks
    from tagbridge.services.runtime import jobs

    with progress_bar(label) as update:

        def watch(job: "Job") -> None:
            if job.status == "queued" and job.error:
                raise TagbridgeError(f"{job.error} Run the command again to go on.")
            update(job.done + job.failed, job.total, f"{job.rate:.1f}/s" if job.rate else "")

        job = jobs.run_here(context, tasks(context), job_id, watch)
    if job.status != "succeeded":
        raise TagbridgeError(job.error or "The job was cancelled.")
    return job
