"""The `flight` destination: the proposed flights open together, in the transaction that ends their parent."""

from contextlib import suppress
from functools import partial

from sqlalchemy import Connection

from tailplane.facts.changes import FlightProposed, Landed, LandingFailed
from tailplane.facts.errors import BadInput
from tailplane.facts.intent import Intent, ItemAddress, ItemSubject, PinnedRepository
from tailplane.facts.lifecycle import Opened
from tailplane.facts.record import current_attempt, flights_proposed, opening_of
from tailplane.facts.text import some_of
from tailplane.flights.opening import inherited_choices, open_within, plan_under
from tailplane.flights.rulebook.in_force import rules_in_force, rules_of
from tailplane.flights.rulebook.narrowings import InForce, as_recorded, narrowings_in_force
from tailplane.forges.items.names import Link, ShortName, item_key, parse_name
from tailplane.rules.documents import Rules
from tailplane.rules.proposing import flights_refusal
from tailplane.store.home import Store
from tailplane.store.records import LockedRecord
from tailplane.store.rule_versions import RuleVersions

_NOT_READ = "An agent named this, so it was not fetched: the flight has only the name and the agent's note."


def catch_up_narrowings(store: Store, flight: int) -> None:
    """Record the narrowings that child flights will need. It reads git, so call it before taking the write lock."""
    opened = store.records.opening(flight)
    if opened.envelope.destination.kind == "flight" and opened.repository:
        narrowings_in_force(store, rules_in_force(store), opened.intent, opened.repository)


def land_flights(record: LockedRecord) -> Landed | LandingFailed:
    facts, connection = record.facts(), record.connection
    parent, proposed = opening_of(facts), flights_proposed(current_attempt(facts))
    if not proposed:
        return Landed(summary="No flight was proposed, so none was opened.")
    if refusal := flights_refusal(parent.envelope.destination, len(parent.ancestors), proposed):
        raise BadInput(f"No flight was opened: {refusal}")
    rules = rules_of(RuleVersions(connection).in_force())
    children = []
    for proposal in proposed:
        try:
            children.append(_child(connection, rules, record.standing.flight, parent, proposal))
        except BadInput as error:
            reason = f"No flight was opened, as the proposed {proposal.work_kind} cannot be. {error}"
            return LandingFailed(reason=reason, mendable=True)
    numbers = [open_within(connection, child) for child in children]
    opened = [f"{number} ({child.envelope.kind})" for number, child in zip(numbers, children, strict=True)]
    summary = f"Opened flight{'s' * (len(opened) > 1)} {some_of(opened, len(opened))}."
    return Landed(summary=summary, flights=tuple(numbers))


def _child(connection: Connection, rules: Rules, flight: int, parent: Opened, proposal: FlightProposed) -> Opened:
    choices = inherited_choices(rules, parent, proposal.work_kind)
    intent, narrowed = _intent(proposal.intent, parent.intent), partial(_narrowings, connection, rules)
    planned = plan_under(rules, choices, intent, parent.repository, narrowed)
    return planned.model_copy(update={"note": proposal.note, "ancestors": (flight, *parent.ancestors)})


def _narrowings(connection: Connection, rules: Rules, repository: PinnedRepository) -> InForce:
    return as_recorded(rules, RuleVersions(connection, repository.name).in_force())


def _intent(written: str, parents: Intent) -> Intent:
    """A child's intent. An agent wrote it, so it is never read as a file, and nothing is fetched for it."""
    name = parse_name(written)
    own = parents.subject.address if isinstance(parents.subject, ItemSubject) else None
    key = _key(name, own) if name else None
    if written == parents.text or (key and key == parents.key):
        return parents
    return Intent(text=written, key=key, paths=parents.paths, caveats=(_NOT_READ,) if name else ())


def _key(name: ShortName | Link, own: ItemAddress | None) -> str | None:
    from tailplane.forges.items.addresses import find_address

    # A short name means the tracker and the project of the parent's ticket, where it says no other.
    if own and isinstance(name, ShortName) and own.tracker != "jira" and name.tracker in (None, own.tracker):
        return item_key(own.model_copy(update={"project": name.project or own.project, "id": name.number}))
    with suppress(BadInput):
        if address := find_address(name, None):
            return item_key(address)
    return name.key if isinstance(name, Link) else None
