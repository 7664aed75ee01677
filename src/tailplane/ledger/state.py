"""An investigation's state: an immutable value."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

from pyrsistent import pvector
from pyrsistent.typing import PVector

from tailplane.facts.errors import BadInput
from tailplane.facts.ledger import DepthBudget, Evidence, Gap, Hypothesis, Ledger, Lifecycle, StopReason


class Refused(BadInput):
    """The operation breaks a rule of the ledger. The message says what to do next."""


@dataclass(frozen=True)
class Investigation:
    """An immutable ledger. States share their items, so an operation's cost does not grow with their number."""

    goal: str
    budget: DepthBudget
    lifecycle: Lifecycle = "open"
    stop_reason: StopReason | None = None
    rounds: int = 0
    hypotheses: PVector[Hypothesis] = field(default_factory=pvector)
    evidence: PVector[Evidence] = field(default_factory=pvector)
    gaps: PVector[Gap] = field(default_factory=pvector)

    def as_ledger(self) -> Ledger:
        return Ledger(**{part.name: getattr(self, part.name) for part in fields(self)})

    @classmethod
    def from_ledger(cls, ledger: Ledger) -> Self:
        if flaw := next(_flaws(ledger), None):
            raise Refused(f"The stored ledger is damaged, as {flaw}: load an intact copy.")
        items: dict[str, Any] = {name: pvector(getattr(ledger, name)) for name in ("hypotheses", "evidence", "gaps")}
        return cls(**(dict(ledger) | items))


def _flaws(ledger: Ledger) -> Iterator[str]:
    lists: dict[str, Sequence[Hypothesis | Evidence | Gap]]
    lists = {"H": ledger.hypotheses, "E": ledger.evidence, "G": ledger.gaps}
    for letter, items in lists.items():
        if any(item.id != f"{letter}{number}" for number, item in enumerate(items, start=1)):
            yield f"its ids do not count up from {letter}1"
    earlier: set[str] = set()
    for entry in ledger.evidence:
        if not earlier.issuperset(entry.cites) or not (entry.cites or entry.kind == "observation"):
            yield f"{entry.id} does not trace to an observation"
        earlier.add(entry.id)
    for group in (ledger.hypotheses, ledger.gaps):
        for item in group:
            if item.status != "open" and not (item.cites and earlier.issuperset(item.cites)):
                yield f"{item.id} is {item.status} without evidence"
            if item.status == "open" and ledger.stop_reason == "goal_answered":
                yield f"its goal is answered with {item.id} open"
    if ledger.stop_reason == "goal_answered" and not ledger.hypotheses:
        yield "its goal is answered with no hypothesis"
