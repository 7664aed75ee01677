"""The store: in a tailplane home, or in the database that TAILPLANE_DATABASE_URL names."""

import os
from pathlib import Path

from tailplane.facts.errors import BadInput, needing_extra, needing_room
from tailplane.store.accounts import Accounts
from tailplane.store.blobs import Blobs
from tailplane.store.database import Database
from tailplane.store.indexes.sightings import Sightings
from tailplane.store.indexes.traffic import Runners
from tailplane.store.records import Records
from tailplane.store.sqlite import FILE_NAME, SQLite


def database_url() -> str:
    """The PostgreSQL URL, if any. It is not a setting, so that it is never saved or shown."""
    return os.environ.get("TAILPLANE_DATABASE_URL", "").strip()


def open_postgresql(url: str) -> Database:
    with needing_extra("fleet"):
        from tailplane.store.postgresql.database import PostgreSQL
    return PostgreSQL(url)


class Store:
    def __init__(self, home: Path, *, is_local: bool = False) -> None:
        """`is_local` keeps it in the home even where TAILPLANE_DATABASE_URL names a database."""
        url = "" if is_local else database_url()
        try:
            with needing_room(home):
                home.mkdir(mode=0o700, parents=True, exist_ok=True)
                self.database = open_postgresql(url) if url else SQLite(home / FILE_NAME)
        except OSError as error:
            raise BadInput(
                f"Cannot keep state in {home} ({error.strerror}): set TAILPLANE_HOME to a folder you can write to."
            ) from error
        self.home = home
        self.records = Records(self.database)
        self.sightings = Sightings(self.database)
        self.accounts = Accounts(self.database)
        self.runners = Runners(self.database)
        self.blobs = Blobs(self.database)
