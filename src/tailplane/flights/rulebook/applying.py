"""Changing root and the work kinds: a change waits at a gate if it loosens them, or is not an approver's."""

from collections.abc import Mapping

from sqlalchemy import Connection

from tailplane.facts.base import Frozen
from tailplane.facts.changes import Direction, RuleChange, RulesProposed
from tailplane.facts.envelope import Obligation
from tailplane.facts.errors import BadInput, Forbidden
from tailplane.facts.people import ADMIN, Person
from tailplane.facts.text import some_of
from tailplane.flights.rulebook.gates import (
    edits_between,
    gates_for,
    open_gated_change,
    proposal_key,
    proposal_of,
    widening_gates,
)
from tailplane.flights.rulebook.in_force import applied_documents, check_environments, rules_of
from tailplane.rules.compare import compare_rules
from tailplane.rules.documents import NARROWINGS
from tailplane.rules.loading.parsing import parse_rules
from tailplane.rules.loading.shipped import commands_lost
from tailplane.store.home import Store
from tailplane.store.records import LockedRecord
from tailplane.store.rule_versions import RuleVersions, newest_flight_for


class Application(Frozen):
    applied: bool
    """Whether the documents are now in force."""
    flight: int | None = None
    """The one that they wait in."""
    direction: Direction
    changes: tuple[RuleChange, ...]
    versions: dict[str, int] = {}
    """The versions that this made."""
    baseline: bool = False
    """Whether they replaced the built-in rules, which takes no approval."""
    can_loosen: bool
    """Whether root in force now names an approver for a later loosening."""
    commands_lost: dict[str, str] = {}
    """Each command whose work kind the change takes away, and that kind."""


def apply_rules(store: Store, texts: Mapping[str, str], person: Person) -> Application:
    """`texts` is the whole set, so a document that it lacks is removed. Narrowings are only checked."""
    offered = parse_rules(texts)
    texts = {name: text for name, text in texts.items() if not name.startswith(NARROWINGS)}
    while True:
        # Compared outside the write lock, which running flights need, and again if another change got in first.
        base = applied_documents(store)
        baseline, in_force = not base.newest, rules_of(base)
        if baseline and not person.holds(ADMIN):
            raise Forbidden(f"The first rules take effect with no approval, so ask an {ADMIN} to apply them.")
        comparison = compare_rules(in_force, offered)
        proposal = proposal_of(base, edits_between(base.texts, texts), comparison)
        gates = gates_for(in_force, comparison.direction, person) if proposal.documents and not baseline else {}
        if gates is None:
            raise _no_approver(proposal)
        gated = bool(gates)
        with store.database.writing() as connection:
            book = RuleVersions(connection)
            if book.in_force().versions == base.versions:
                check_environments(connection, in_force, offered)
                return Application(
                    applied=not gated,
                    flight=_flight_for(connection, proposal, gates, person) if gated else None,
                    direction=proposal.direction,
                    changes=proposal.changes,
                    versions={} if gated else book.add(proposal.documents, person.name),
                    baseline=baseline,
                    can_loosen=bool(widening_gates(in_force if gated else offered)),
                    commands_lost=commands_lost(in_force, offered),
                )


def _flight_for(connection: Connection, proposal: RulesProposed, gates: dict[str, Obligation], person: Person) -> int:
    earlier = newest_flight_for(connection, proposal_key(proposal))
    if earlier and not LockedRecord(connection, earlier).standing.ending:
        return earlier
    return open_gated_change(connection, proposal, gates, person)


def _no_approver(proposal: RulesProposed) -> BadInput:
    fields = [change.field for change in proposal.changes if change.direction == "loosens"]
    return BadInput(
        f"Nothing was applied: this loosens {some_of(fields)}, and root in force names nobody to approve that, "
        "so first apply a root that only adds a human check with `when: envelope widens`."
    )
