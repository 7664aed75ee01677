"""The `airspace-registration` destination."""

from datetime import UTC, datetime

from tailplane.facts.changes import Landed
from tailplane.facts.errors import BadInput
from tailplane.facts.record import names_proposed, opening_of
from tailplane.facts.text import some_of
from tailplane.rules.proposing import registration_of
from tailplane.store.indexes.airspace import Registered, register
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
