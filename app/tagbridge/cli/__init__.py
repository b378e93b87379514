"""The command line. Commands import their services when they run, so `--help` is instant."""

import atexit
import gc
import io
import sys
import threading
import time

import typer

from tagbridge.cli import (
    access,
    admin,
    calibrate,
    cluster,
    duplicates,
    evaluate,
    export,
    fields,
    history,
    rename,
    review,
    search,
    serve,
    tag,
    train,
    transfer,
    vocabulary,
)
from tagbridge.cli.output import explain

_START_CPU_SECONDS, _MOST_WAITS = 4, 120

app = typer.Typer(
    help="Tagbridge tags pictures and makes them searchable. Example: tagbridge serve ~/Pictures",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(serve.serve)
app.command()(tag.tag)
app.command("import")(transfer.import_)
app.command()(search.search)
app.command()(fields.fields)
app.command()(duplicates.duplicates)
app.command()(rename.rename)
app.command()(history.edit)
app.command()(history.history)
app.command()(history.undo)
app.command()(vocabulary.vocabulary)
app.command()(review.review)
app.command()(train.train)
app.command()(review.quality)
app.command()(evaluate.evaluate)
app.command()(calibrate.calibrate)
app.command()(export.export)
app.command()(access.keys)
app.command()(access.public)
app.command()(cluster.worker)
app.command()(cluster.backup)
app.command()(cluster.restore)
app.command()(cluster.move)
app.command()(admin.check)
app.command()(admin.migrate)
app.command()(admin.lexicon)


def _spare_the_collector() -> None:
    """A start makes many objects and little garbage, and an exit need not look for any."""

    def resume() -> None:
        for _ in range(_MOST_WAITS):
            if time.process_time() < _START_CPU_SECONDS:
                time.sleep(0.25)
        gc.enable()

    gc.disable()
    threading.Thread(target=resume, name="collector", daemon=True).start()
    atexit.register(gc.freeze)


def main() -> None:
    _spare_the_collector()
    # OpenVINO does without its model converter, which takes as long to import as the rest of it.
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
    # A pipe on Windows has a legacy encoding, which lacks most of the world's letters.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except Exception as error:
        if (cause := explain(error)) is None:
            raise
        print(f"Error: {cause}", file=sys.stderr)
        sys.exit(1)
