"""How long an upgrade of a large installation keeps other writers waiting.

    uv run python benchmarks/upgrade.py --database sqlite --revision 0009
    .ci/with-servers uv run python benchmarks/upgrade.py --database postgresql --revision 0001

The installation has an earlier schema, and pictures with 12 fields and 40 indexed words each. While
it is migrated, a second writer changes one picture's row every 20 ms.
"""

import argparse
import json
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
from sqlalchemy import Connection, event, text

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from databases import DATABASES, installation
from tagbridge.db.database import Database

FIELDS, WORDS = 12, 40
MOMENT = "'2026-01-02 03:04:05'"


def populate(connection: Connection, count: int) -> None:
    def metadata(number: int) -> str:
        fields = {f"Field {key}": f"ink|view {number % 3**key}" for key in range(FIELDS)}
        return json.dumps(fields)

    def each(times: int) -> str:
        numbers = " UNION ALL ".join(f"SELECT {n} AS n" for n in range(times))
        return f"FROM items CROSS JOIN ({numbers}) AS numbers"

    connection.exec_driver_sql(
        "INSERT INTO collections (name, tagger, vocabulary_version, generation, revision,"
        f" created_at) VALUES ('default', 'sc-ct', 1, 1, 1, {MOMENT})"
    )
    item = text(
        "INSERT INTO items (collection_pk, kind, id, status, generation, revision, created_at,"
        " updated_at, sha256, media_type, width, height, metadata) VALUES (1, 'image', :id,"
        f" 'ready', 1, 1, {MOMENT}, {MOMENT}, :sha256, 'image/jpeg', 4, 3, :metadata)"
    )
    rows = [{"id": f"{n}.jpg", "sha256": f"{n:064}", "metadata": metadata(n)} for n in range(count)]
    connection.execute(item, rows)
    connection.exec_driver_sql(
        "INSERT INTO metadata_values (item_pk, position, collection_pk, key, text)"
        f" SELECT pk, n, 1, 'field ' || n, 'ink|view ' || (pk / (n + 1)) {each(FIELDS)}"
    )
    connection.exec_driver_sql(
        "INSERT INTO item_words (collection_pk, word, item_pk, weight)"
        f" SELECT 1, 'word' || n, pk, 0.5 {each(WORDS)}"
    )


def migrate(database: Database) -> None:
    """Prints, by the revision that they reached, the transactions' number and length."""
    turns: dict[str, list[tuple[float, float]]] = {}
    began = [0.0, 0.0]

    @event.listens_for(database.engine, "begin")
    def begin(_: Connection) -> None:
        began[:] = time.monotonic(), time.thread_time()

    @event.listens_for(database.engine, "commit")
    def commit(connection: Connection) -> None:
        revision = connection.exec_driver_sql("SELECT * FROM alembic_version").scalar_one()
        spent = time.monotonic() - began[0], time.thread_time() - began[1]
        turns.setdefault(revision, []).append(spent)

    started = time.monotonic()
    database.migrate()
    print(f"The upgrade took {time.monotonic() - started:.1f} s.")
    for revision, spent in turns.items():
        (longest, most_cpu), (_, cpu) = np.max(spent, axis=0), np.sum(spent, axis=0)
        print(
            f"  at {revision}: {len(spent):5} transactions, the longest {longest:6.2f} s;"
            f" CPU in this process {cpu:6.2f} s, at most {most_cpu:.2f} s in one"
        )


def write_once(database: Database) -> float:
    started = time.monotonic()
    with database.write() as connection:
        connection.exec_driver_sql("UPDATE items SET revision = revision + 1 WHERE pk = 1")
    return time.monotonic() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--database", choices=DATABASES, default="sqlite")
    parser.add_argument("--revision", default="0009")
    parser.add_argument("--pictures", type=int, default=100_000)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as work,
        installation(options.database, Path(work)) as settings,
        closing(Database(settings)) as database,
        closing(Database(settings)) as other,
        ThreadPoolExecutor(1) as pool,
    ):
        database.migrate(options.revision)
        with database.write() as connection:
            populate(connection, options.pictures)
        upgrade, waits = pool.submit(migrate, database), []
        while not upgrade.done():
            waits.append(write_once(other))
            time.sleep(0.02)
        upgrade.result()
        print(
            f"The other writer: {len(waits)} writes, median {np.median(waits) * 1000:.0f} ms,"
            f" longest {max(waits):.2f} s."
        )


if __name__ == "__main__":
    main()
