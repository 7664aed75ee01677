"""Carries the edits of a flight that failed or was stopped into a new flight. The ending itself stands."""

from collections.abc import Sequence

from tailplane.agent.prompting.digest import NOTE_HEADING, last_attempt_tried, people_said
from tailplane.facts.envelope import Envelope
from tailplane.facts.errors import BadInput
from tailplane.facts.lifecycle import Continued, Ended, Handover, Opened
from tailplane.facts.people import Person
from tailplane.facts.record import Fact, current_patch, has_edits, newest, opening_of, touched_paths
from tailplane.flights.opening import Choices, awaiting_report, envelope_of, plan_flight
from tailplane.flights.rulebook.in_force import rules_in_force
from tailplane.flights.running import handed_down
from tailplane.rules.scopes import covers, hides
from tailplane.store.blob_uses import blobs_named
from tailplane.store.home import Store
from tailplane.store.records import new_record


def left_edits(facts: Sequence[Fact]) -> bool:
    ended = newest(facts, Ended)
    return ended is not None and ended.ending in ("failed", "grounded") and has_edits(facts)


def continue_flight(store: Store, flight: int, facts: Sequence[Fact], person: Person, note: str, *, fresh: bool) -> int:
    """The new flight has the same task and commit, under the rules that are now in force."""
    _check_not_continued(flight, facts)
    planned = _planned_again(store, opening_of(facts))
    if not all(map(store.blobs.holds, blobs_named(planned))):
        raise BadInput(
            f"Flight {flight}'s log or ticket is no longer stored, so it cannot carry on: "
            f"`tailplane apply {flight}` puts its edits in a checkout."
        )
    opened = planned.model_copy(update={"continues": _handover(flight, facts, planned.envelope, person, note, fresh)})
    with store.records.locked(flight) as record:
        _check_not_continued(flight, record.facts())
        number = new_record(record.connection, opened, *awaiting_report(opened.envelope)).standing.flight
        record.append(Continued(flight=number))
    return number


def _check_not_continued(flight: int, facts: Sequence[Fact]) -> None:
    if continued := newest(facts, Continued):
        number = continued.flight
        raise BadInput(f"Flight {flight} has already carried on as flight {number}: see `tailplane show {number}`.")


def _planned_again(store: Store, earlier: Opened) -> Opened:
    kind = earlier.envelope.kind
    choices = Choices(
        # It stays its opener's, who could otherwise approve their own work once someone else had resumed it.
        Person(earlier.by),
        kind,
        default_model=earlier.model,
        environment=earlier.environment,
        running=handed_down(earlier.running, envelope_of(rules_in_force(store), kind)),
        runs_anywhere=True,
        redactions=earlier.redactions,
    )
    planned = plan_flight(store, choices, earlier.intent, earlier.repository)
    return planned.model_copy(update={"note": earlier.note, "ancestors": earlier.ancestors})


def _handover(flight: int, facts: Sequence[Fact], rules: Envelope, person: Person, note: str, fresh: bool) -> Handover:
    ended, paths = newest(facts, Ended), touched_paths(facts)
    handover = Handover(
        flight=flight,
        by=person.name,
        edits="fresh" if fresh else "out-of-scope",
        account=(last_attempt_tried(facts), ("Why it ended", ended.reason if ended else "")),
        said=(*people_said(facts), *([(NOTE_HEADING, note)] if note else [])),
    )
    if fresh or _break_scope(paths, rules):
        return handover
    return handover.model_copy(update={"edits": "kept", "patch": current_patch(facts), "paths": paths})


def _break_scope(paths: Sequence[str], rules: Envelope) -> bool:
    judged = any(one.rule == "no-file-outside-scope" for one in rules.obligations.values())
    return any(hides(rules.hidden, path) or (judged and not covers(rules.scope, path)) for path in paths)
