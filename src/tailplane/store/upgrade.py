"""Brings a store to this release's schema."""

from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table, inspect, select

from tailplane.facts.errors import ServiceError
from tailplane.store.schema import REVISION, metadata

versions = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


def is_current(connection: Connection) -> bool:
    return _revision(connection) == REVISION


def upgrade(connection: Connection) -> None:
    revision = _revision(connection)
    if revision is None:
        # A new store skips Alembic, which is slow to import. A test checks that both routes give one schema.
        metadata.create_all(connection, checkfirst=False)
        versions.create(connection)
        connection.execute(versions.insert().values(version_num=REVISION))
    elif revision > REVISION:
        raise ServiceError("This store was written by a newer tailplane: upgrade tailplane to open it.")
    else:
        migrate(connection)


def migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    command.upgrade(config, "head")


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(versions.name):
        return None
    revision: str | None = connection.scalar(select(versions.c.version_num))
    return revision
