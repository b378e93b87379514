"""Runs Alembic's revisions one at a time, and their long parts in turns.

A revision that has work for every item defines `prepare(connection, after)`. That does a small step
and returns where to go on, or None at the end. It starts from 0 in each process, so it must skip
what is done. The revision's `upgrade` runs in the transaction of the last step.
"""

from collections.abc import Iterable

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from tagbridge.errors import DatabaseUnavailableError

# Revision 0004 adds rows for every item to a table that 0011 replaces, in one long transaction. No
# release reads them from 0010 on, so an upgrade that gets that far at once can leave them out.
_BEFORE_NEEDLESS, _NEEDLESS, _NEEDLESS_FROM = "0003", "0004", "0010"


class Upgrade:
    def __init__(self, target: str) -> None:
        self.current = ""
        """The revision that was last seen in the database."""
        self._config = Config()
        self._config.set_main_option("script_location", "tagbridge_migrations:.")
        newest_first = ScriptDirectory.from_config(self._config).walk_revisions()
        self._modules = {script.revision: script.module for script in newest_first}
        self._order = ["", *reversed(self._modules)]
        self._prepared: dict[str, int] = {}
        self._target = self._order[-1] if target == "head" else target

    def is_done(self, connection: Connection) -> bool:
        self.current = MigrationContext.configure(connection).get_current_revision() or ""
        if self.current not in self._order:
            raise DatabaseUnavailableError(
                f"The database seems to come from a newer release (revision {self.current}). "
                "Upgrade Tagbridge."
            )
        return self._order.index(self.current) >= self._order.index(self._target)

    def step(self, connection: Connection, turn: Iterable[object]) -> None:
        """Work on the next revision, unless another process has run it.

        An empty database gets them all. `turn` ends when the transaction should.
        """
        if self.is_done(connection):
            return
        self._config.attributes["connection"] = connection
        position = self._order.index(self.current)
        if not self.current:
            command.upgrade(self._config, self._target)
        elif self.current == _BEFORE_NEEDLESS and self._target >= _NEEDLESS_FROM:
            command.stamp(self._config, _NEEDLESS)
            command.upgrade(self._config, _NEEDLESS_FROM)
        elif self._prepare(connection, self._order[position + 1], turn):
            command.upgrade(self._config, "+1")

    def _prepare(self, connection: Connection, revision: str, turn: Iterable[object]) -> bool:
        """Whether nothing is left to prepare."""
        prepare = getattr(self._modules[revision], "prepare", None)
        for _ in turn:
            if not prepare or not (after := prepare(connection, self._prepared.get(revision, 0))):
                return True
            self._prepared[revision] = after
        return False
