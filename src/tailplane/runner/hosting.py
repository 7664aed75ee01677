"""The agent step of `executor: host`: one call by an outside agent, under one claim."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from tailplane.agent.assignment import Assignment
from tailplane.agent.deadline import watch
from tailplane.agent.evidence.sources import Sources
from tailplane.agent.prompting.briefing import Shares, briefing
from tailplane.agent.prompting.guidance import guidance, handover
from tailplane.agent.prompting.text import fence, paragraphs, template
from tailplane.agent.toolbox import Arguments, Toolbox
from tailplane.agent.tools.recording import with_logged_failure
from tailplane.facts.claim import Claim, RecordPort
from tailplane.facts.loop import DESCRIPTION_CHARS, TITLE_CHARS, LandingProposed, LoopEnded, Notice, PhaseChanged
from tailplane.facts.text import clip
from tailplane.ledger import Investigation
from tailplane.runner.attempt import run_attempt
from tailplane.runner.equipment import Equipment

_SHARES = Shares(log=2400, diff=1100, failures=200)
_STARTED = PhaseChanged(phase="investigate", state="started")


@dataclass(frozen=True)
class Reply:
    text: str
    refused: bool = False


def visit(claim: Claim, port: RecordPort, equipment: Equipment, act: Callable[["Visit"], Reply]) -> Reply:
    """Run an attempt with this call as its agent. Unless the call ends the attempt, the caller keeps the lease."""
    reply, agents_outcome = Reply(""), None

    def outside_agent(assignment: Assignment) -> LoopEnded | None:
        nonlocal reply, agents_outcome
        reply, agents_outcome = watch(
            lambda port, _: Visit(replace(assignment, port=port)).run(act), assignment.port, assignment.seconds_left
        )
        return agents_outcome

    ended = run_attempt(claim, port, equipment, outside_agent=outside_agent)
    # Any other outcome is an error or the wall clock, and its reason replaces the reply.
    return reply if ended is None or ended is agents_outcome else Reply(ended.reason, refused=True)


class Visit:
    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._toolbox = Toolbox(assignment)
        self._progress = self._toolbox.progress
        self._leaving = False

    def run(self, act: Callable[["Visit"], Reply]) -> tuple[Reply, LoopEnded | None]:
        """Make the call. The first reply of an attempt also holds the briefing, which includes any person's answer."""
        port, first = self._assignment.port, _STARTED not in self._assignment.attempt
        self._toolbox.open_ledger()
        told = self._briefing() if first else ""
        if first:
            port.report(_STARTED)
        reply = act(self)
        if self._is_over():
            self._wind_up()
            return reply, self._progress.outcome
        return replace(reply, text=paragraphs(reply.text, told, self._next_step())), None

    def use(self, tool: str, arguments: Arguments) -> Reply:
        result = self._toolbox.call(tool, arguments)
        return Reply(result.text(), refused=result.refused or result.failed)

    def end_round(self) -> Reply:
        if self._progress.concluded:
            return Reply("Refused: the ledger is concluded, so there is no round to end.", refused=True)
        unproven, ledger = self._toolbox.end_round(), self._progress.ledger
        if ledger is None:
            self._leaving = True
            return Reply("This kind of work has one round, and it is over.")
        if unproven is None:
            return Reply(f"The ledger is concluded: {ledger.stop_reason}.")
        return Reply(f"Round {ledger.rounds + 1} of {ledger.budget.rounds} begins.\n{unproven}")

    def try_to_stop(self) -> Reply:
        """End the round of an agent that wants to stop. If work remains, the reply tells it to carry on."""
        reply = Reply("") if self._progress.concluded else self.end_round()
        self._leaving |= self._progress.concluded
        flight = self._assignment.claim.flight
        return Reply(f"The tailplane investigation is not done: use its tools with flight {flight}. {reply.text}")

    def _is_over(self) -> bool:
        progress = self._progress
        if self._leaving or progress.question:
            return True
        if progress.ledger is None:
            return progress.proposal is not None
        return progress.concluded and not self._owes_an_answer()

    def _owes_an_answer(self) -> bool:
        missing = self._progress.proposal is None or self._progress.proposal_outdated
        return missing and "propose_landing" in self._toolbox.recording_tools

    def _next_step(self) -> str:
        progress = self._progress
        if progress.concluded:
            why = "The hypotheses changed after your answer. " if progress.proposal else ""
            return f"{why}Now call propose_landing with your answer, which ends the flight."
        if progress.ledger and self._toolbox.spent:
            return "This round's reading is used up: decide what you can, then call record_round."
        return ""

    def _wind_up(self) -> None:
        progress, port = self._progress, self._assignment.port
        if progress.ledger and not progress.question and self._owes_an_answer():
            if progress.proposal:
                port.report(Notice(text="The answer was handed in before the hypotheses last changed.", caveat=True))
            else:
                notice = Notice(text="The agent handed in no answer, so this one is its ledger's.", caveat=True)
                port.report(notice, with_logged_failure(_ledger_as_finding(progress.ledger), Sources(self._assignment)))
        port.report(PhaseChanged(phase="investigate", state="done"))

    def _briefing(self) -> str:
        assignment, ledger = self._assignment, self._progress.ledger
        calls = self._toolbox.limit or "any number of"
        return paragraphs(
            template("host", rounds=ledger.budget.rounds, calls=calls) if ledger else "",
            template("data"),
            guidance(assignment),
            f"The goal:\n{fence(ledger.goal)}" if ledger and (assignment.context.logs or assignment.ticket) else "",
            briefing(assignment, _SHARES),
            handover(assignment, 1),
        )


def _ledger_as_finding(ledger: Investigation) -> LandingProposed:
    current = [one for one in ledger.hypotheses if not one.superseded_by]
    supported = [one.statement for one in current if one.status == "supported"]
    lines = [
        f"- {one.id}, {one.status}{'' if one.verified else ' (reported, not verified)'}: {one.statement}"
        for one in current
    ]
    answered = supported and ledger.stop_reason == "goal_answered"
    return LandingProposed(
        title=clip(supported[-1] if answered else f"Not answered: {ledger.goal}", TITLE_CHARS),
        description=clip("\n".join(lines) or "No hypothesis was put forward.", DESCRIPTION_CHARS),
    )
