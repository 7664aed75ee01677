"""From a claim to what the agent works from, with no model."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from tailplane.agent.assignment import Assignment
from tailplane.agent.deadline import watch
from tailplane.agent.evidence.ticket import ticket_lines
from tailplane.code.repository import Repository
from tailplane.facts.claim import Claim
from tailplane.facts.context import Context, DiffRead, FirstPass, LogRead
from tailplane.facts.intent import ItemSubject
from tailplane.facts.reading import waits_for_a_run
from tailplane.facts.record import every, newest
from tailplane.runner.builds.origins import local_repository
from tailplane.runner.builds.prepare import prepare_build, read_change, repository_of_build
from tailplane.runner.consulting import with_findings
from tailplane.runner.equipment import Equipment
from tailplane.runner.hidden import HiddenFiles, with_files_hidden
from tailplane.runner.journal import Journal
from tailplane.runner.survey import locate_task
from tailplane.runner.verifying.test_runs import sandboxed
from tailplane.runner.working_copies import working_copy_of
from tailplane.settings import home
from tailplane.working_copy import WorkingCopy


@contextmanager
def prepared(claim: Claim, journal: Journal, equipment: Equipment) -> Iterator[Assignment]:
    """The assignment's working copy lasts as long as the block. Raises `OutOfTime` past the wall clock."""
    started = time.monotonic()
    offered = None
    if stock := equipment.stock:
        offered = stock.offered(claim.repository) if claim.repository else None
        asked = sandboxed(claim)
        claim = watch(lambda *_: stock.supplied(asked), journal, claim.envelope.loop.budget.wall_clock)
    with working_copy_of(claim, journal) as working_copy:
        assignment = _assignment(claim, journal, equipment, working_copy, started)
        yield with_findings(replace(assignment, installed=offered.root if offered else None), journal)


def _assignment(
    claim: Claim, journal: Journal, equipment: Equipment, working_copy: WorkingCopy | None, started: float
) -> Assignment:
    redactor, wall_clock = equipment.redactor, claim.envelope.loop.budget.wall_clock
    spent = claim.seconds_spent
    subject, ticket = claim.intent.subject, ""
    if isinstance(subject, ItemSubject):
        ticket = b"".join(journal.read_blob(subject.blob)).decode()
    if subject is None or isinstance(subject, ItemSubject):
        repository = (
            _visible(working_copy, claim) if working_copy else with_files_hidden(local_repository(claim), claim)
        )
        if repository and (base := claim.intent.base):
            context = Context(diff=read_change(base, repository, journal, redactor))
        else:
            text = ticket or claim.intent.text
            context = Context(located=locate_task(claim, text, repository, journal, redactor, wall_clock - spent))
        _note_source(claim, repository, journal)
    elif recorded := _recorded_context(journal):
        context, repository = recorded, repository_of_build(claim, journal, redactor)
    else:
        waits = waits_for_a_run(claim.intent)
        seconds = 2 * wall_clock if waits else wall_clock - spent
        context, repository = watch(lambda port, _: prepare_build(claim, journal.via(port), redactor), journal, seconds)
        if waits:
            spent, started = 0, time.monotonic()
    spent += time.monotonic() - started
    assignment = Assignment(
        claim, context, repository, journal, redactor, equipment.options, spent, ticket=ticket_lines(ticket)
    )
    return _in_working_copy(assignment, working_copy) if working_copy else assignment


def _in_working_copy(assignment: Assignment, working_copy: WorkingCopy) -> Assignment:
    assignment = replace(assignment, private=(home(),))
    visible = _visible(working_copy, assignment.claim)
    return replace(
        assignment,
        working_copy=working_copy,
        repository=visible,
        is_hidden=visible.is_ruled_out,
        is_secret=visible.is_secret,
    )


def _visible(working_copy: WorkingCopy, claim: Claim) -> HiddenFiles:
    return HiddenFiles(working_copy.repository, claim.envelope.hidden, working_copy.source, claim.envelope.readable)


def _note_source(claim: Claim, repository: Repository | None, journal: Journal) -> None:
    if journal.state_of("context") == "done":
        return
    journal.start("context")
    for caveat in claim.intent.caveats:
        journal.notice(caveat)
    pinned = claim.repository
    journal.finish("context", f"{pinned.name} at {repository.commit[:7]}" if pinned and repository else "no source")


def _recorded_context(journal: Journal) -> Context | None:
    """The logs, the diff and the first pass are sent together, so an attempt has all of them or none."""
    if not (first_pass := newest(journal.facts, FirstPass)):
        return None
    if journal.state_of("context") != "done":
        journal.finish("context", "as recorded")
    logs = tuple(every(journal.facts, LogRead))
    return Context(logs=logs, diff=newest(journal.facts, DiffRead), first_pass=first_pass)
