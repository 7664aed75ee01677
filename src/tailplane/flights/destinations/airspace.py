"""The `airspace-registration` destination, and what registered names mean for the rules."""

from datetime import UTC, datetime

from sqlalchemy import Connection

from tailplane.facts.changes import Landed
from tailplane.facts.errors import BadInput
from tailplane.facts.record import names_proposed, opening_of
from tailplane.reports.wording import some_of
from tailplane.rules.documents import Rules
from tailplane.rules.proposing import registration_of
from tailplane.store.indexes.airspace import Registered, register, registered
from tailplane.store.records import LockedRecord


def land_registration(record: LockedRecord) -> Landed:
    facts, now = record.facts(), datetime.now(UTC)
    proposed = [(registration_of(one.name), one.content.strip()) for one in names_proposed(facts)]
    if not proposed:
        raise BadInput("The flight proposed no name, so there is nothing to register.")
    results = []
    for (category, written), description in proposed:
        # As in root, a repository's name is the same in any case.
        name = written.lower() if category == "repository" else written
        entry = Registered(category, name, description, opening_of(facts).by, now, record.standing.flight)
        results.append(f"{category} {name}" + ("" if register(record.connection, entry) else " (as it already was)"))
    return Landed(summary=f"Registered {some_of(results, len(results))}. Root's limits are unchanged.")


def check_charted(connection: Connection, in_force: Rules, offered: Rules) -> None:
    """Once any environment is registered, root may gain only registered ones. Those that it has, it may keep."""
    charted = {one.name for one in registered(connection) if one.category == "environment"}
    known = charted.union(in_force.root.environments or ())
    if charted and (unknown := [name for name in offered.root.environments or () if name not in known]):
        raise BadInput(
            f"Root's `environments` adds {some_of(unknown)}, which no flight has registered: "
            "register it first, or choose among those that `tailplane airspace` lists."
        )
