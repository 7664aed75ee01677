"""Human checks: what an approver is shown, and their answer."""

from collections.abc import Sequence

from sqlalchemy import Connection

from tailplane.facts.changes import RulesProposed
from tailplane.facts.errors import BadInput, Damaged, Forbidden, Pruned
from tailplane.facts.lifecycle import Ended, Evaluated, GateAnswered
from tailplane.facts.people import Person
from tailplane.facts.record import Entry, Fact, current_attempt, current_patch, every, newest, opening_of
from tailplane.facts.standing import Standing
from tailplane.flights.destinations.flights import catch_up_narrowings
from tailplane.flights.destinations.rules import why_stale
from tailplane.flights.rulebook.narrowings import why_passed_by, withdraw_if_passed_by
from tailplane.flights.settling import judge
from tailplane.logs.redaction import Redactor
from tailplane.reports.gates import Gate, gates_of
from tailplane.reports.patches import readable_patch, redacted_patch
from tailplane.rules.obligations import Work
from tailplane.store.home import Store
from tailplane.store.indexes.waiting import ON_A_PERSON, is_left_to_opener

_SHORTEST_HASH = 8


def open_gates(store: Store) -> list[Gate]:
    return [gate for standing in store.records.waiting_on(*ON_A_PERSON) for gate in gates_at(store, standing)]


def gates_at(store: Store, standing: Standing) -> list[Gate]:
    return gates_among(store, standing, store.records.entries(standing.flight))


def gates_among(store: Store, standing: Standing, entries: Sequence[Entry]) -> list[Gate]:
    if standing.waiting not in ON_A_PERSON:
        return []
    facts = [entry.fact for entry in entries]
    diff, damage = diff_or_damage(store, current_patch(facts))
    from_the_store = {"damage": damage, "stale": _stale(store, facts)}
    return [gate.model_copy(update=from_the_store) for gate in gates_of(standing, entries, Work(facts).hash, diff)]


def _stale(store: Store, facts: Sequence[Fact]) -> str | None:
    if not (proposal := newest(current_attempt(facts), RulesProposed)):
        return None
    with store.database.reading() as connection:
        moved = why_stale(connection, proposal, opening_of(facts))
    return moved or why_passed_by(proposal, opening_of(facts))


def diff_or_damage(store: Store, patch: str | None) -> tuple[str, str | None]:
    """For a list or a page, which one unreadable change must not take down."""
    try:
        return readable_diff(store, patch), None
    except (Damaged, Pruned) as error:
        return "", f"The change cannot be shown. {error}"


def readable_diff(store: Store, patch: str | None) -> str:
    """No change adds a secret, but the lines around one may hold one."""
    return redacted_patch(readable_patch(b"".join(store.blobs.read(patch))), Redactor().redact) if patch else ""


def answer_gate(
    store: Store, flight: int, name: str, person: Person, *, approved: bool, reason: str = "", shown: str | None = None
) -> None:
    """`shown` is the hash, or its start, of the work that the person looked at."""
    if not approved and not reason.strip():
        raise BadInput("A rejection needs a reason: say what is wrong.")
    if shown is not None and len(shown) < _SHORTEST_HASH:
        raise BadInput(f"Give at least {_SHORTEST_HASH} characters of the hash that `tailplane gates` shows.")
    if approved:
        catch_up_narrowings(store, flight)
        withdraw_if_passed_by(store, store.records.opening(flight))
    with store.records.locked(flight) as record:
        work = Work(record.facts())
        _check_open(record.standing, work, name)
        if barred := _why_barred(
            record.connection, person, work.envelope.obligations[name].approver or "", record.standing
        ):
            raise Forbidden(barred)
        if shown is not None and not work.hash.startswith(shown):
            raise BadInput(f"Flight {flight}'s work is not the one that was shown: look at its gate again.")
        if approved and (patch := current_patch(record.facts())) and store.blobs.state(patch) != "held":
            raise Damaged(
                f"Flight {flight}'s change is damaged in the store, so it cannot be approved: "
                f"restore a backup, or `tailplane stop {flight}` and fly it again."
            )
        record.append(GateAnswered(obligation=name, approved=approved, by=person.name, reason=reason, shown=work.hash))
        judge(record)


def _check_open(standing: Standing, work: Work, name: str) -> None:
    flight, obligations = standing.flight, work.envelope.obligations
    if name not in obligations:
        human = ", ".join(one for one, obligation in obligations.items() if obligation.check == "human")
        advice = f"its human checks are {human}" if human else "it has no human check"
        raise BadInput(f"Flight {flight} has no obligation {name!r}: {advice}.")
    if obligations[name].check == "machine":
        raise BadInput(f"{name} is a machine check, which no person can answer: resume the flight, or stop it.")
    for answer in every(work.attempt, GateAnswered):
        if answer.obligation == name:
            decision = "approved" if answer.approved else "rejected"
            raise BadInput(
                f"{answer.by} has already {decision} {name} on flight {flight}, and the first answer stands."
            )
    if standing.ending == "withdrawn" and (ended := newest(work.attempt, Ended)):
        raise BadInput(f"Flight {flight} was withdrawn, so nothing was applied. {ended.reason}")
    evaluated = newest(work.attempt, Evaluated)
    if standing.waiting not in ON_A_PERSON or not evaluated or evaluated.obligations[name].state != "awaiting":
        raise BadInput(f"Flight {flight} has no gate open for {name}: `tailplane gates` lists those that are.")


def why_barred(store: Store, person: Person, role: str, standing: Standing) -> str | None:
    """Why this person cannot answer a gate of this flight that asks for this role."""
    with store.database.reading() as connection:
        return _why_barred(connection, person, role, standing)


def _why_barred(connection: Connection, person: Person, role: str, standing: Standing) -> str | None:
    if not person.holds(role):
        return f"{person.name} does not have the role {role}: ask someone who does."
    is_own = person.registered and person.name == standing.opened_by
    if is_own and not is_left_to_opener(connection, person, standing.flight, role):
        return f"{person.name} opened flight {standing.flight}, so someone else must answer its gates."
    return None
