"""The names that flights have registered: repositories and environments."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, select

from tailplane.store.database import hold
from tailplane.store.rule_versions import RULES
from tailplane.store.schema import airspace


class Registered(NamedTuple):
    category: str
    name: str
    description: str
    by: str
    at: datetime
    flight: int


def registered(connection: Connection) -> list[Registered]:
    hold(connection, RULES)
    query = select(*(airspace.c[name] for name in Registered._fields)).order_by(airspace.c.category, airspace.c.name)
    return [Registered._make(row) for row in connection.execute(query)]


def register(connection: Connection, entry: Registered) -> bool:
    """Register the name. Returns False, and changes nothing, if it is registered already."""
    hold(connection, RULES)
    same = select(airspace.c.flight).where(airspace.c.category == entry.category, airspace.c.name == entry.name)
    if connection.scalar(same) is not None:
        return False
    connection.execute(airspace.insert(), entry._asdict())
    return True
