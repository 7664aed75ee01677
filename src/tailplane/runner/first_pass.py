"""The first pass: what is found with no model in a failed build, a ticket or a change."""

import time
from dataclasses import replace

from tailplane.agent.assignment import Assignment
from tailplane.agent.deadline import watch
from tailplane.agent.evidence.ticket import ticket_lines
from tailplane.code.repository import Repository
from tailplane.facts.claim import Claim
from tailplane.facts.context import Context, DiffRead, FirstPass, LogRead
from tailplane.facts.intent import ItemSubject
from tailplane.facts.loop import Diagnosed, LoopEnded
from tailplane.facts.reading import waits_for_a_run
from tailplane.facts.record import every, newest
from tailplane.runner.builds.origins import local_repository
from tailplane.runner.builds.prepare import prepare_build, read_change, repository_of_build
from tailplane.runner.consulting import with_findings
from tailplane.runner.hidden import with_files_hidden
from tailplane.runner.journal import Journal


def with_first_pass(assignment: Assignment, journal: Journal) -> Assignment:
    """Add the context, the repository to read and the earlier findings. Raises `OutOfTime` past the wall clock."""
    subject = assignment.claim.intent.subject
    if subject is None or isinstance(subject, ItemSubject):
        assignment = _on_a_task(assignment, subject, journal)
    else:
        assignment = _on_a_build(assignment, journal)
    return with_findings(assignment, journal)


def report_as_diagnosis(first_pass: FirstPass, journal: Journal) -> LoopEnded:
    """Make the first pass the flight's answer, where no model follows it."""
    if not newest(journal.facts, Diagnosed):
        journal.skip("investigate", "no model" if first_pass.failures else "no failure to investigate")
        journal.start("diagnose")
        journal.report(Diagnosed(diagnosis=first_pass.diagnosis, first_pass=True))
    if journal.state_of("diagnose") != "done":
        journal.finish("diagnose", "first pass")
    return LoopEnded(outcome="completed")


def _on_a_task(assignment: Assignment, item: ItemSubject | None, journal: Journal) -> Assignment:
    claim, redactor = assignment.claim, assignment.redactor
    ticket = b"".join(journal.read_blob(item.blob)).decode() if item else ""
    repository = assignment.repository or with_files_hidden(local_repository(claim), claim)
    if repository and (base := claim.intent.base):
        context = Context(diff=read_change(base, repository, journal, redactor))
    else:
        text = f"{claim.intent.text}\n{ticket}" if item and item.is_mentioned else ticket or claim.intent.text
        seconds = claim.envelope.loop.budget.wall_clock - claim.seconds_spent
        from tailplane.runner.survey import locate_task

        context = Context(located=locate_task(claim, text, repository, journal, redactor, seconds))
    _note_source(claim, repository, journal)
    return replace(assignment, context=context, repository=repository, ticket=ticket_lines(ticket))


def _on_a_build(assignment: Assignment, journal: Journal) -> Assignment:
    claim, redactor = assignment.claim, assignment.redactor
    if context := _recorded_context(journal):
        repository = repository_of_build(claim, journal, redactor)
    else:
        waits, wall_clock = waits_for_a_run(claim.intent), claim.envelope.loop.budget.wall_clock
        seconds = 2 * wall_clock if waits else wall_clock - claim.seconds_spent
        context, repository = watch(lambda port, _: prepare_build(claim, journal.via(port), redactor), journal, seconds)
        if waits:
            # Waiting for a run to end is not work, so the wall clock starts again.
            assignment = replace(assignment, clock_started=time.monotonic())
    return replace(assignment, context=context, repository=assignment.repository or repository)


def _note_source(claim: Claim, repository: Repository | None, journal: Journal) -> None:
    if journal.state_of("context") == "done":
        return
    journal.start("context")
    for caveat in claim.intent.caveats:
        journal.notice(caveat)
    pinned = claim.repository
    journal.finish("context", f"{pinned.name} at {repository.commit[:7]}" if pinned and repository else "no source")


def _recorded_context(journal: Journal) -> Context | None:
    """Return what an earlier lease recorded. The logs, diff and first pass are reported together, or not at all."""
    if not (first_pass := newest(journal.facts, FirstPass)):
        return None
    if journal.state_of("context") != "done":
        journal.finish("context", "as recorded")
    logs = tuple(every(journal.facts, LogRead))
    return Context(logs=logs, diff=newest(journal.facts, DiffRead), first_pass=first_pass)
