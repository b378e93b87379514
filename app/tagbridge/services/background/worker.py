"""A worker process of a cluster."""

from tagbridge.errors import InvalidInputError
from tagbridge.services.background.startup import Background
from tagbridge.services.background.tasks import tasks
from tagbridge.services.runtime.context import open_context
from tagbridge.settings import Settings


def work(settings: Settings) -> int:
    """Run jobs until the process is told to stop. Returns its exit status."""
    if settings.broker_url is None:
        raise InvalidInputError(
            "A worker needs TAGBRIDGE_BROKER_URL. Without one, the server runs its own jobs."
        )
    with open_context(settings) as context:
        from tagbridge.jobs.worker import Worker

        background = Background(context, answers_searches=False)
        background.start()
        try:
            worker = Worker(context.database, tasks(context), settings.max_parallel_jobs)
            return worker.serve(settings.broker_url)
        finally:
            background.stop()
