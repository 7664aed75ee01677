"""What a person can do to an open flight, apart from answering its gates."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from tailplane.agent.prompting.digest import NOTE_HEADING, last_attempt_tried, people_said
from tailplane.facts.changes import Manifest, RulesProposed
from tailplane.facts.envelope import Envelope
from tailplane.facts.errors import BadInput
from tailplane.facts.lifecycle import Admitted, Continued, Ended, Evaluated, Handover, Held, Leased, Opened, Rerun
from tailplane.facts.loop import DESCRIPTION_CHARS, Digest, LoopEnded
from tailplane.facts.people import Person
from tailplane.facts.proof import ExperimentRan
from tailplane.facts.record import (
    Fact,
    current_patch,
    edits_on_resume,
    every,
    has_edits,
    newest,
    opening_of,
    runs_on_resume,
    touched_paths,
    was_cut_short,
)
from tailplane.facts.standing import awaits_mending
from tailplane.flights.destinations.flights import catch_up_narrowings
from tailplane.flights.leases import release
from tailplane.flights.opening import awaiting_report, inherited_choices, open_within, plan_flight
from tailplane.flights.rulebook.in_force import rules_in_force
from tailplane.flights.settling import LANDERS, judge
from tailplane.reports.markdown import report_as_finding
from tailplane.reports.view import rerun_obstacle
from tailplane.rules.scopes import covers, hides
from tailplane.store.blob_uses import blobs_named
from tailplane.store.home import Store
from tailplane.store.records import LockedRecord


def stop(store: Store, flight: int, person: Person, reason: str = "", *, attempt: int | None = None) -> None:
    with _open_record(store, flight, attempt) as record:
        record.append(Ended(ending="grounded", reason=_signed("Stopped", person, reason)))


def withdraw(store: Store, flight: int, person: Person, reason: str = "") -> None:
    with _open_record(store, flight) as record:
        facts = record.facts()
        # A person's own rule change has had no work done on it, though it is already at its gate.
        if newest(facts, Leased) or (newest(facts, LoopEnded) and not newest(facts, RulesProposed)):
            raise BadInput(f"Work on flight {flight} has begun, so it cannot be withdrawn: `tailplane stop {flight}`.")
        record.append(Ended(ending="withdrawn", reason=_signed("Withdrawn", person, reason)))


def resume(
    store: Store,
    flight: int,
    person: Person,
    note: str = "",
    *,
    runner_is_gone: bool,
    attempt: int | None = None,
    fresh: bool = False,
) -> int:
    """Make the work ready to be carried on, from wherever it stands. Gives the flight that does so."""
    _check_length(note)
    facts = store.records.facts(flight)
    if (was_cut_short(facts) and has_edits(facts)) or runs_on_resume(facts):
        return continue_flight(store, flight, facts, person, note, fresh=fresh)
    standing = store.records.standing(flight)
    if standing.ending == "grounded" and opening_of(facts).running.own_job:
        raise BadInput(f"Flight {flight} needs the environment of its `tailplane run`: run that command again.")
    if standing.waiting == "person":
        catch_up_narrowings(store, flight)
    with _open_record(store, flight, attempt) as record:
        if record.standing.leased and not runner_is_gone:
            raise BadInput(f"Flight {flight} is being worked on now: wait for it, or `tailplane stop {flight}`.")
        _resume(record, person, note, fresh=fresh)
    return flight


def _resume(record: LockedRecord, person: Person, note: str, *, fresh: bool) -> None:
    standing, facts = record.standing, record.facts()
    flight, envelope = standing.flight, opening_of(facts).envelope
    if awaits_mending(facts) and not (note or fresh):
        if envelope.destination.kind in LANDERS:
            judge(record)
        else:
            record.append(Admitted())
        return
    stuck = standing.stage != "ready" and standing.waiting in ("person", "halted")
    discards = fresh and has_edits(facts)
    if note and not (stuck or discards):
        raise BadInput(f"Flight {flight} needs no new attempt, and only a new attempt takes a note: leave it out.")
    if standing.leased:
        release(record, "Its runner went away.")
    # One that waits for a runner, a gate, an answer or a report has lost nothing, and stays as it is.
    if not (stuck or discards):
        return
    if obstacle := rerun_obstacle(facts):
        raise BadInput(f"Flight {flight} {obstacle}.")
    reason = _what_was_wrong(facts) if stuck else "A person asked for a fresh start."
    edits = "fresh" if discards else edits_on_resume(facts)
    record.append(Rerun(cause="resumed", reason=reason, note=note, by=person.name, edits=edits))
    record.append(*awaiting_report(envelope))


def answer(
    store: Store,
    flight: int,
    person: Person,
    text: str,
    changed: Sequence[str] | None = None,
    *,
    attempt: int | None = None,
) -> None:
    """Reply to the agent's question, or report on work that was a person's to do."""
    if not text.strip():
        raise BadInput("The answer is empty: say what was decided or done.")
    _check_length(text)
    with _open_record(store, flight, attempt) as record:
        standing, facts = record.standing, record.facts()
        envelope = opening_of(facts).envelope
        if envelope.loop.executor == "human" and standing.stage == "ready":
            report: list[Fact] = [report_as_finding(text)]
            if changed is not None:
                report.append(Manifest(paths=tuple(dict.fromkeys(map(_repository_path, changed)))))
            if "loop.digest" in envelope.produces:
                report.append(Digest(text=f"{person.name} did the work, and reported on it."))
            record.append(*report, LoopEnded(outcome="completed", reason=f"Reported by {person.name}."))
            judge(record)
        elif standing.waiting != "question" or not (held := newest(facts, Held)):
            raise BadInput(f"Flight {flight} waits for no answer: `tailplane show {flight}` says where it stands.")
        elif changed is not None:
            raise BadInput("Changed files belong in a person's report, and this answers a question: leave them out.")
        else:
            record.append(Rerun(cause="answered", reason=held.reason, note=text, by=person.name))
            record.append(*awaiting_report(envelope))


def _what_was_wrong(facts: Sequence[Fact]) -> str:
    """Every violated obligation, for the next attempt. The hold itself names only the gravest cause."""
    held, evaluated = newest(facts, Held), newest(facts, Evaluated)
    assert held, "A flight with no lease and no ending waits on someone."
    assert evaluated, "Work is judged before it is held."
    unsaid = [
        f"{name}: {verdict.why}"
        for name, verdict in evaluated.obligations.items()
        if verdict.state == "violated" and verdict.why not in held.reason
    ]
    return " ".join([held.reason, *unsaid]).strip()


@contextmanager
def _open_record(store: Store, flight: int, attempt: int | None = None) -> Iterator[LockedRecord]:
    """`attempt` is the one that the person looked at, so that a late answer cannot meet a later question."""
    with store.records.locked(flight) as record:
        if ending := record.standing.ending:
            raise BadInput(f"Flight {flight} has already ended, {ending}: `tailplane show {flight}` shows it.")
        if attempt is not None and 0 < attempt <= len(reruns := every(record.facts(), Rerun)):
            first = reruns[attempt - 1].by or "Someone"
            raise BadInput(f"{first} answered first, and flight {flight} has moved on: look at where it stands now.")
        yield record


def _signed(verb: str, person: Person, reason: str) -> str:
    _check_length(reason)
    return f"{verb} by {person.name}: {reason}" if reason else f"{verb} by {person.name}."


def _check_length(text: str) -> None:
    if len(text) > DESCRIPTION_CHARS:
        raise BadInput(f"That is {len(text):,} characters, and {DESCRIPTION_CHARS:,} is the most: shorten it.")


def _repository_path(written: str) -> str:
    path = posixpath.normpath(written.replace("\\", "/"))
    if path == "." or path.split("/")[0] in ("", ".."):
        raise BadInput(f"{written!r} is not a file in the repository: give its path from the repository's root.")
    return path


def continue_flight(
    store: Store,
    flight: int,
    facts: Sequence[Fact],
    person: Person,
    note: str,
    *,
    fresh: bool,
    model: str | None = None,
) -> int:
    """Carry an ended flight's edits or runs into a new one, with the same task and commit and the rules in force."""
    _check_length(note)
    _check_not_continued(flight, facts)
    earlier = opening_of(facts)
    if not (has_edits(facts) or runs_on_resume(facts)):
        # Permission to run outside the sandbox was given for work of which nothing is left.
        earlier = earlier.model_copy(update={"running": earlier.running.model_copy(update={"unsandboxed": False})})
    planned = _planned_again(store, earlier, model)
    if not all(map(store.blobs.holds, blobs_named(planned))):
        advice = f"`tailplane apply {flight}` puts its edits in a checkout" if has_edits(facts) else "open another"
        raise BadInput(f"Flight {flight}'s log or ticket is no longer stored, so it cannot carry on: {advice}.")
    runs = [] if fresh else _runs_that_stand(store, facts, planned)
    opened = planned.model_copy(update={"continues": _handover(flight, facts, planned.envelope, person, note, fresh)})
    with store.records.locked(flight) as record:
        _check_not_continued(flight, record.facts())
        number = open_within(record.connection, opened, *runs)
        record.append(Continued(flight=number))
    return number


def _runs_that_stand(store: Store, facts: Sequence[Fact], planned: Opened) -> list[ExperimentRan]:
    """None do if the rules have since changed the command, or the files that it sees."""
    earlier, now = ((one.running.tests, one.envelope.hidden) for one in (opening_of(facts), planned))
    kept = (ran for ran in runs_on_resume(facts) if all(map(store.blobs.holds, blobs_named(ran))))
    return list(kept) if earlier == now and planned.envelope.runs_experiments else []


def _check_not_continued(flight: int, facts: Sequence[Fact]) -> None:
    if continued := newest(facts, Continued):
        number = continued.flight
        raise BadInput(f"Flight {flight} has already carried on as flight {number}: see `tailplane show {number}`.")


def _planned_again(store: Store, earlier: Opened, model: str | None) -> Opened:
    choices = replace(inherited_choices(rules_in_force(store), earlier, earlier.envelope.kind), model=model)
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
    if not has_edits(facts):
        return handover.model_copy(update={"edits": None})
    if fresh or _break_scope(paths, rules):
        return handover
    return handover.model_copy(update={"edits": "kept", "patch": current_patch(facts), "paths": paths})


def _break_scope(paths: Sequence[str], rules: Envelope) -> bool:
    judged = any(one.rule == "no-file-outside-scope" for one in rules.obligations.values())
    return any(hides(rules.hidden, path) or (judged and not covers(rules.scope, path)) for path in paths)
