"""Runs Alembic's revisions one at a time."""

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from tagbridge.errors import DatabaseUnavailableError


class Upgrade:
    def __init__(self, target: str) -> None:
        self.current = ""
        """The revision that was last seen in the database."""
        self._config = Config()
        self._config.set_main_option("script_location", "tagbridge_migrations:.")
        newest_first = ScriptDirectory.from_config(self._config).walk_revisions()
        self._order = ["", *reversed([script.revision for script in newest_first])]
        self._target = self._order[-1] if target == "head" else target

    def is_done(self, connection: Connection) -> bool:
        self.current = MigrationContext.configure(connection).get_current_revision() or ""
        if self.current not in self._order:
            raise DatabaseUnavailableError(
                f"The database seems to come from a newer release (revision {self.current}). "
                "Upgrade Tagbridge."
            )
        return self._order.index(self.current) >= self._order.index(self._target)

    def step(self, connection: Connection) -> None:
        """Run the next revision, unless another process has. An empty database gets them all."""
        if not self.is_done(connection):
            self._config.attributes["connection"] = connection
            command.upgrade(self._config, "+1" if self.current else self._target)
