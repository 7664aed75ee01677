"""How far an attempt has got. Only facts move it, so one that was interrupted is rebuilt by reading its record."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from tailplane.agent.ledger_facts import changed, state_of
from tailplane.facts.changes import FlightProposed, WorkItemProposed
from tailplane.facts.ledger import LedgerChanged, LedgerConcluded, LedgerOpened, RoundEnded
from tailplane.facts.loop import Asked, LandingProposed, LoopEnded, ToolCalled
from tailplane.facts.record import Fact, current_attempt, earlier_attempts, every
from tailplane.ledger import Investigation

MOST_RECORDING_CALLS = 8
MOST_LEDGER_CALLS = 100


class Progress:
    def __init__(
        self,
        earlier: Sequence[Fact],
        recording_tools: Collection[str],
        ledger_tools: Collection[str] = (),
        most_flights: int = 0,
    ) -> None:
        attempt = current_attempt(earlier)
        before = earlier_attempts(earlier)
        self._recording_tools = recording_tools
        self._ledger_tools = ledger_tools
        self._inherited = state_of(before)
        self.most_recording_calls = MOST_RECORDING_CALLS + most_flights
        self.flights: list[FlightProposed] = []
        self._start_round()
        self.evidence = sum(bool(call.evidence) for call in every(before, ToolCalled))
        self.evidence += sum(entry.is_a_run for change in every(before, LedgerChanged) for entry in change.evidence)
        """Ids run on across a flight's attempts."""
        self.ledger: Investigation | None = None
        """None until this attempt opens it."""
        self.sent_back: set[str] = set()
        """The tools that have had their one chance at repair."""
        self.proposal: LandingProposed | None = None
        self.proposal_outdated = False
        """Whether a hypothesis was added or decided after it."""
        self.question: Asked | None = None
        """The newest one, unless the tree was changed after it."""
        self.work_items = 0
        self.advance(*attempt)

    def advance(self, *facts: Fact) -> None:
        for fact in facts:
            match fact:
                case ToolCalled():
                    self._count(fact)
                case LandingProposed():
                    self.proposal, self.proposal_outdated = fact, False
                case WorkItemProposed():
                    self.work_items += 1
                case FlightProposed():
                    self.flights.append(fact)
                case Asked():
                    self.question = fact
                case LedgerOpened():
                    self.ledger = self.opened(fact)
                case LedgerChanged() if self.ledger:
                    self.ledger = changed(self.ledger, fact)
                    self.evidence += sum(entry.is_a_run for entry in fact.evidence)
                    self.proposal_outdated |= bool(self.proposal and fact.hypotheses)
                case RoundEnded() if self.ledger:
                    self.ledger = replace(self.ledger, lifecycle="investigating", rounds=fact.round)
                    self._start_round()
                case LedgerConcluded() if self.ledger:
                    self.ledger = replace(self.ledger, lifecycle="concluded", stop_reason=fact.stop_reason)
                    self._start_round()

    @property
    def outcome(self) -> LoopEnded:
        """The attempt's outcome if the agent stops now of its own accord."""
        return LoopEnded(outcome="blocked" if self.question else "completed")

    @property
    def concluded(self) -> bool:
        return bool(self.ledger and self.ledger.stop_reason)

    def _start_round(self) -> None:
        self.calls = 0
        """Those that count against `budget.tool-calls`."""
        self.recording_calls_left = self.most_recording_calls
        self.ledger_calls_left = MOST_LEDGER_CALLS

    def opened(self, fact: LedgerOpened) -> Investigation:
        """The ledger as that fact would leave it."""
        fresh, old = Investigation(fact.goal, fact.budget), self._inherited
        if old is None or not (old.hypotheses or old.evidence):
            return fresh
        return replace(old, goal=fact.goal, budget=fact.budget, lifecycle="investigating", stop_reason=None, rounds=0)

    def _count(self, call: ToolCalled) -> None:
        if call.tool in self._ledger_tools:
            self.ledger_calls_left = max(self.ledger_calls_left - 1, 0)
        elif call.tool in self._recording_tools and self.recording_calls_left:
            self.recording_calls_left -= 1
        else:
            self.calls += 1
        self.evidence += bool(call.evidence)
        if call.sent_back:
            self.sent_back.add(call.tool)
        if call.changed:
            self.question = None
