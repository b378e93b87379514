"""A process that is killed half-way leaves a job that ends as if nothing had happened."""

import subprocess
import sys

import pytest
from sqlalchemy import update

from archives import Archive
from service import environment, finished, picture, running
from tagbridge.db import tables
from tagbridge.db.types import now

COUNT = 24

# The command, with small transactions, and a kill in the middle of the one that holds the change.
KILLED = """
import os, signal, sys
from tagbridge.cli import main
from tagbridge.services.library.history.writing import Writer
from tagbridge.services.transfer.importing import reading, running

reading._QUICK_BATCH = running._CHANGES_IN_A_TRANSACTION = 4
save, changes = Writer.save, iter(range(int(sys.argv.pop(1))))

def save_or_die(*arguments):
    if next(changes, None) is None:
        os.kill(os.getpid(), signal.SIGKILL)
    return save(*arguments)

Writer.save = save_or_die
main()
"""


def killed_and_resumed(settings, folder, change, *options):
    """Gives the archive once the next server has finished the job, and that job."""
    command = [sys.executable, "-c", KILLED, str(change), "import", folder, *options]
    assert subprocess.run(command, env=environment(settings)).returncode == -9
    with running(settings) as client:
        archive = Archive(client, folder)
        with archive.context.database.write() as connection:
            connection.execute(update(tables.jobs).values(lease_until=now()))
        yield archive, finished(client, client.get("/v1/jobs").json()["items"][0])


@pytest.mark.slow
def test_an_import_and_a_sync_are_taken_up_where_they_were_killed(settings, tmp_path):
    folder = tmp_path / "scans"
    folder.mkdir()
    for n in range(COUNT):
        (folder / f"{n:02}.jpg").write_bytes(picture(n))
    (table := tmp_path / "c.csv").write_text(
        "file,tags\n" + "".join(f"{n:02}.jpg,was {n}\n" for n in range(COUNT))
    )
    for archive, job in killed_and_resumed(settings, folder, 12, "--catalogue", table):
        assert (job["result"]["images"]["unchanged"], job["result"]["images"]["added"]) == (8, 16)
        before = archive.state()
        assert [archive.tags(id) for id in before] == [[f"was {n}"] for n in range(COUNT)]

    # The first eight are deleted, and the others move up into their names.
    for n in range(8, COUNT):
        (folder / f"{n:02}.jpg").replace(folder / f"{n - 8:02}.jpg")
    for archive, job in killed_and_resumed(settings, folder, 14, "--sync"):
        tags = [archive.tags(id) for id in archive.images()]
        assert tags == [[f"was {n}"] for n in range(8, COUNT)]
        outcomes = [outcome for _, outcome in archive.outcomes(job)]
        assert (outcomes.count("moved"), outcomes.count("removed")) == (16, 8)
        archive.undo(job)
        assert archive.state() == before
