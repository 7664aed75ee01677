"""What a flight spent, in all and round by round."""

from collections.abc import Sequence
from typing import Self

from pydantic import Field

from tailplane.facts.base import Frozen
from tailplane.facts.ledger import LedgerConcluded, LedgerOpened, RoundEnded
from tailplane.facts.lifecycle import Ended, Opened, Released, Rerun
from tailplane.facts.loop import LoopEnded, ModelCalled, PhaseChanged, ToolCalled
from tailplane.facts.record import Fact, every, newest
from tailplane.reports.wording import counted, dollars


class Usage(Frozen):
    model_calls: int
    tool_calls: int
    input_tokens: int
    cached_tokens: int
    """Those of the input tokens that the provider read from its cache."""
    output_tokens: int
    cost: float | None
    incomplete: bool = Field(default=False, exclude_if=lambda incomplete: not incomplete)
    """Whether the work was cut off while a request may have been under way, which then has no figures."""

    @classmethod
    def of(cls, facts: Sequence[Fact]) -> Self:
        calls = every(facts, ModelCalled)
        costs = [call.cost for call in calls if call.cost is not None]
        return cls(
            model_calls=len(calls),
            tool_calls=sum(call.refused is None and not call.on_ledger for call in every(facts, ToolCalled)),
            input_tokens=sum(call.input_tokens for call in calls),
            cached_tokens=sum(call.cached_tokens for call in calls),
            output_tokens=sum(call.output_tokens for call in calls),
            cost=round(sum(costs), 6) if len(costs) == len(calls) else None,
            incomplete=_was_cut_off_from_its_model(facts),
        )

    @property
    def cost_text(self) -> str:
        return self.at_least(dollars(self.cost)) if self.cost is not None else dollars(None)

    def at_least(self, amount: str) -> str:
        return f"at least {amount}" if self.incomplete else amount

    def __str__(self) -> str:
        tokens = self.at_least(f"{self.input_tokens:,} tokens in, {self.output_tokens:,} out")
        return f"{counted(self.tool_calls, 'tool call')} · {tokens} · {self.cost_text}"


def _was_cut_off_from_its_model(facts: Sequence[Fact]) -> bool:
    """A runner that is stopped or lost can record nothing more, though its provider charges for what was sent."""
    if not (facts and isinstance(facts[0], Opened) and facts[0].model):
        return False
    is_asking = False
    for fact in facts:
        match fact:
            case PhaseChanged():
                is_asking = fact.phase in ("investigate", "diagnose") and fact.state == "started"
            case LoopEnded():
                is_asking = False
            case Released() | Ended() if is_asking:
                return True
    return False


def usage_by_round(facts: Sequence[Fact]) -> tuple[Usage, ...]:
    """Over every attempt. Writing the answer counts toward the round that it follows."""
    if not newest(facts, LedgerOpened):
        return ()
    rounds: list[list[Fact]] = []
    between_rounds, concluded = True, False
    for fact in facts:
        match fact:
            case Rerun():
                between_rounds, concluded = True, False
            case RoundEnded():
                between_rounds = True
            case LedgerConcluded():
                concluded = True
            case ModelCalled() | ToolCalled():
                if between_rounds and not (concluded and rounds):
                    rounds.append([])
                between_rounds = False
                rounds[-1].append(fact)
    return tuple(map(Usage.of, rounds))


def rounds_table(rounds: Sequence[Usage]) -> list[list[str]]:
    """A heading and a row for each round. Empty where no model of tailplane's ran, as its spend is then unknown."""
    if not any(spent.model_calls for spent in rounds):
        return []
    rows = [["Round", "Requests", "Tool calls", "Tokens in", "Cached", "Tokens out", "Cost"]]
    for number, spent in enumerate(rounds, start=1):
        counts = (spent.model_calls, spent.tool_calls, spent.input_tokens, spent.cached_tokens, spent.output_tokens)
        rows.append(
            [str(number), *(f"{n:,}" for n in counts), "unknown" if spent.cost is None else dollars(spent.cost)]
        )
    return rows
