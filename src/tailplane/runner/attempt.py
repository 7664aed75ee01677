"""The lifecycle of an attempt, for every executor: prepare, first pass, experiments, agent, tests, report."""

import logging
from collections.abc import Callable, Sequence

from tailplane.agent.assignment import Assignment
from tailplane.agent.deadline import OutOfTime, out_of_time
from tailplane.agent.prompting.digest import write_digest
from tailplane.facts.changes import (
    DocumentProposed,
    FlightProposed,
    LandingFailed,
    Manifest,
    Preserved,
    WorkItemProposed,
)
from tailplane.facts.claim import Claim, RecordPort
from tailplane.facts.context import FirstPass
from tailplane.facts.errors import BadInput, DiskFull, LeaseLost, ServiceError, needing_room
from tailplane.facts.ledger import LedgerOpened
from tailplane.facts.loop import Diagnosed, LandingProposed, LoopEnded, ModelCalled
from tailplane.facts.record import (
    Fact,
    RunnerFact,
    current_attempt,
    current_patch,
    earlier_attempts,
    newest,
    opening_of,
    touched_paths,
)
from tailplane.facts.standing import is_to_be_preserved
from tailplane.own_secrets import require_patterns
from tailplane.reports.markdown import diagnosis_as_finding
from tailplane.runner.equipment import Equipment
from tailplane.runner.first_pass import report_as_diagnosis, with_first_pass
from tailplane.runner.journal import Journal
from tailplane.runner.landing.land import land
from tailplane.runner.preparing import prepared
from tailplane.runner.verifying.test_runs import run_final_tests

OutsideAgent = Callable[[Assignment], LoopEnded | None]
"""One call by the agent of `executor: host`. It returns None while it has more calls to make."""

_log = logging.getLogger(__name__)


def run_attempt(
    claim: Claim,
    port: RecordPort,
    equipment: Equipment,
    watcher: Callable[[RunnerFact], None] = lambda _: None,
    outside_agent: OutsideAgent | None = None,
) -> LoopEnded | None:
    """Work the claim and report its outcome. None means that an outside agent is not done, and the lease is still held.

    A later lease runs these steps again, so each must reuse what it already recorded in `journal.facts`.
    """
    journal = Journal(port, watcher, current_attempt(claim.earlier))
    try:
        _require_able(claim, equipment, outside_agent)
        with prepared(claim, journal, equipment) as assignment:
            assignment = with_first_pass(assignment, journal)
            assignment = _with_experiments(assignment, journal, equipment)
            if claim.envelope.repairs:
                ended = _repair(assignment, journal)
            elif outcome := outside_agent(assignment) if outside_agent else _run_agent(assignment, journal):
                ended = outcome
                run_final_tests(assignment, journal, ended)
            else:
                return None
    except OutOfTime:
        ended = out_of_time(claim.envelope.loop.budget)
    except (BadInput, ServiceError) as error:
        ended = LoopEnded(outcome="failed", reason=equipment.redactor.redact(str(error)))
    report(claim, journal, ended)
    return ended


def _require_able(claim: Claim, equipment: Equipment, outside_agent: OutsideAgent | None) -> None:
    executor = claim.envelope.loop.executor
    if executor not in ("frontier", "none") and not outside_agent:
        raise BadInput(f"A runner cannot do the work of `executor: {executor}`: fly a kind with another executor.")
    require_patterns(opening_of(claim.earlier), equipment.redactor)


def _with_experiments(assignment: Assignment, journal: Journal, equipment: Equipment) -> Assignment:
    if not assignment.claim.envelope.runs_experiments:
        return assignment
    from tailplane.runner.proving.proving import with_experiments

    return with_experiments(assignment, journal, equipment.checkouts)


def _repair(assignment: Assignment, journal: Journal) -> LoopEnded:
    """Make and test the patch that needs no model, let the agent look for a better one, and offer the best."""
    from tailplane.runner.fixing.fixing import Fixer

    fixer = Fixer(assignment, journal)
    tried = fixer.try_without_a_model()
    return fixer.choose(tried, fixer.ask_the_agent(tried))


def _run_agent(assignment: Assignment, journal: Journal) -> LoopEnded:
    """Run the model's loop. With no model, or no failure to explain, the first pass is the answer."""
    claim, executor = assignment.claim, assignment.claim.envelope.loop.executor
    first_pass = assignment.context.first_pass
    if first_pass and (executor == "none" or claim.model is None or not first_pass.failures):
        return report_as_diagnosis(first_pass, journal)
    if executor == "none":
        from tailplane.runner.survey import survey

        return survey(assignment, journal)
    from tailplane.agent.loop import run_loop

    ended = run_loop(assignment)
    if ended.outcome == "completed" and _left_nothing_to_push(claim, journal):
        raise ServiceError(
            f"The model {claim.model} stopped with no file changed and no result handed in; "
            "read what it said, then try again or choose another with --model."
        )
    return ended


def _left_nothing_to_push(claim: Claim, journal: Journal) -> bool:
    """A model that declines in plain words, or only says what it will do, ends its reply like one that is done."""
    if claim.envelope.destination.kind != "pull-request" or not claim.envelope.loop.allows("propose-landing"):
        return False
    facts = [*claim.earlier, *journal.facts]
    proposals = LandingProposed | DocumentProposed | FlightProposed | WorkItemProposed
    return not touched_paths(facts) and not any(isinstance(fact, proposals) for fact in facts)


def report(claim: Claim, journal: Journal, ended: LoopEnded) -> None:
    """Report the outcome with the summaries of the attempt's facts. The outcome goes last, as it ends the lease."""
    if ended.outcome in ("failed", "exhausted"):
        journal.fail_current_phase(ended.reason)
    attempt, produces = journal.facts, claim.envelope.produces
    before = earlier_attempts(claim.earlier)
    closing: list[RunnerFact] = []
    if claim.intent.is_remark and claim.envelope.loop.executor != "host" and _answered_without_a_model(attempt):
        journal.notice("No model answered, so this result takes no account of what you wrote about the build.")
    if newest(attempt, LedgerOpened):
        from tailplane.agent.ledger_facts import cut_short

        closing += cut_short([*before, *attempt], ended)
    if not newest(attempt, LandingProposed):
        proposed = any(isinstance(fact, DocumentProposed | FlightProposed | WorkItemProposed) for fact in attempt)
        if diagnosed := newest(attempt, Diagnosed):
            first_pass = newest(attempt, FirstPass)
            closing.append(diagnosis_as_finding(diagnosed, first_pass))
        elif ended.outcome == "completed" and "landing.proposal" in produces and claim.envelope.kind and not proposed:
            journal.notice("The agent stopped without handing in a result.")
    if "change.manifest" in produces:
        closing.append(_manifest_of([*before, *attempt], journal))
    if "loop.digest" in produces:
        closing.append(write_digest([*attempt, ended]))
    journal.report(*closing, ended)


def _answered_without_a_model(attempt: Sequence[Fact]) -> bool:
    return bool(newest(attempt, Diagnosed)) and not newest(attempt, ModelCalled)


def _manifest_of(facts: Sequence[Fact], port: RecordPort) -> Manifest:
    paths, patch = touched_paths(facts), current_patch(facts)
    undone = patch is not None and not any(port.read_blob(patch))
    return Manifest(paths=paths, undone=undone, patch=None if undone else patch)


@needing_room("temporary files")
def work(claim: Claim, port: RecordPort, equipment: Equipment, watcher: Callable[[RunnerFact], None]) -> None:
    """Do what a runner's claim asks for: an attempt, or the landing of one that was accepted."""
    if claim.task == "land":
        land(claim, Journal(port, watcher), equipment)
    else:
        run_attempt(claim, port, equipment, watcher)


def work_unattended(claim: Claim, port: RecordPort, equipment: Equipment) -> None:
    """As `work`, but a fault in tailplane fails the flight and is logged, where `work` would raise."""
    try:
        work(claim, port, equipment, lambda _: None)
    except (LeaseLost, DiskFull):
        raise
    except Exception as error:
        # A flight that was left leased would be picked up and fail again, for ever.
        _log.exception("Flight %d met a fault.", claim.flight, extra={"flight": claim.flight})
        reason = f"tailplane met a fault of its own ({type(error).__name__}): the log where it ran has the details."
        port.report(_failure_of(claim, reason))


def _failure_of(claim: Claim, reason: str) -> LoopEnded | LandingFailed | Preserved:
    if claim.task == "work":
        return LoopEnded(outcome="failed", reason=reason)
    if is_to_be_preserved(claim.earlier):
        return Preserved(summary=reason)
    return LandingFailed(reason=reason, mendable=True)
