"""One claim, worked from start to finish."""

import logging
from collections.abc import Callable

from tailplane.agent.assignment import Assignment
from tailplane.agent.deadline import OutOfTime, out_of_time
from tailplane.agent.ledger_facts import cut_short
from tailplane.agent.prompting.digest import write_digest
from tailplane.facts.changes import DocumentProposed, FlightProposed, LandingFailed, Preserved, WorkItemProposed
from tailplane.facts.claim import Claim, RecordPort
from tailplane.facts.context import FirstPass
from tailplane.facts.errors import BadInput, DiskFull, LeaseLost, ServiceError, needing_room
from tailplane.facts.loop import Diagnosed, LandingProposed, LoopEnded
from tailplane.facts.record import RunnerFact, current_attempt, newest, opening_of
from tailplane.facts.standing import is_to_be_preserved
from tailplane.own_secrets import require_patterns
from tailplane.reports.markdown import diagnosis_as_finding
from tailplane.runner.equipment import Equipment
from tailplane.runner.journal import Journal
from tailplane.runner.landing.land import land
from tailplane.runner.preparing import prepared
from tailplane.runner.survey import survey
from tailplane.runner.verifying.test_runs import run_final_tests
from tailplane.runner.working_copies import manifest_of


@needing_room("temporary files")
def work(claim: Claim, port: RecordPort, equipment: Equipment, watcher: Callable[[RunnerFact], None]) -> None:
    if claim.task == "land":
        land(claim, Journal(port, watcher), equipment)
        return
    journal = Journal(port, watcher, current_attempt(claim.earlier))
    try:
        ended = _execute(claim, journal, equipment)
    except OutOfTime:
        ended = out_of_time(claim.envelope.loop.budget)
    except (BadInput, ServiceError) as error:
        ended = LoopEnded(outcome="failed", reason=equipment.redactor.redact(str(error)))
    report(claim, journal, ended)


def report(claim: Claim, journal: Journal, ended: LoopEnded) -> None:
    """The outcome ends the lease, so it goes last, together with all that is written from the attempt's facts."""
    if ended.outcome in ("failed", "exhausted"):
        journal.fail_current_phase(ended.reason)
    attempt, produces = journal.facts, claim.envelope.produces
    before = claim.earlier[: len(claim.earlier) - len(current_attempt(claim.earlier))]
    closing: list[RunnerFact] = [*cut_short([*before, *attempt], ended)]
    if not newest(attempt, LandingProposed):
        proposed = any(isinstance(fact, DocumentProposed | FlightProposed | WorkItemProposed) for fact in attempt)
        if diagnosed := newest(attempt, Diagnosed):
            first_pass = newest(attempt, FirstPass)
            closing.append(diagnosis_as_finding(diagnosed, first_pass))
        elif ended.outcome == "completed" and "landing.proposal" in produces and claim.envelope.kind and not proposed:
            journal.notice("The agent stopped without handing in a result.")
    if "change.manifest" in produces:
        closing.append(manifest_of([*before, *attempt], journal))
    if "loop.digest" in produces:
        closing.append(write_digest([*attempt, ended]))
    journal.report(*closing, ended)


def _execute(claim: Claim, journal: Journal, equipment: Equipment) -> LoopEnded:
    executor = claim.envelope.loop.executor
    if executor not in ("frontier", "none"):
        raise BadInput(f"A runner cannot do the work of `executor: {executor}`: fly a kind with another executor.")
    require_patterns(opening_of(claim.earlier), equipment.redactor)
    with prepared(claim, journal, equipment) as assignment:
        ended = _carry_out(assignment, journal, equipment)
        run_final_tests(assignment, journal, ended)
        return ended


def _carry_out(assignment: Assignment, journal: Journal, equipment: Equipment) -> LoopEnded:
    claim, executor = assignment.claim, assignment.claim.envelope.loop.executor
    first_pass = assignment.context.first_pass
    if first_pass and (executor == "none" or claim.model is None or not first_pass.failures):
        return _first_pass_alone(first_pass, journal)
    if executor == "none":
        return survey(assignment, journal)
    from tailplane.agent.loop import run_loop

    return run_loop(assignment)


def _first_pass_alone(first_pass: FirstPass, journal: Journal) -> LoopEnded:
    if not newest(journal.facts, Diagnosed):
        journal.skip("investigate", "no model" if first_pass.failures else "no failure to investigate")
        journal.start("diagnose")
        journal.report(Diagnosed(diagnosis=first_pass.diagnosis, first_pass=True))
    if journal.state_of("diagnose") != "done":
        journal.finish("diagnose", "first pass")
    return LoopEnded(outcome="completed")


_log = logging.getLogger(__name__)


def work_unattended(claim: Claim, port: RecordPort, equipment: Equipment) -> None:
    try:
        work(claim, port, equipment, lambda _: None)
    except (LeaseLost, DiskFull):
        raise
    except Exception as error:
        # Left leased, it would be picked up again, and fail again, for ever.
        _log.exception("Flight %d met a fault.", claim.flight, extra={"flight": claim.flight})
        reason = f"tailplane met a fault of its own ({type(error).__name__}): the log where it ran has the details."
        port.report(_failure_of(claim, reason))


def _failure_of(claim: Claim, reason: str) -> LoopEnded | LandingFailed | Preserved:
    if claim.task == "work":
        return LoopEnded(outcome="failed", reason=reason)
    if is_to_be_preserved(claim.earlier):
        return Preserved(summary=reason)
    return LandingFailed(reason=reason, mendable=True)
