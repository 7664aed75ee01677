"""The confrontation: exactly what is still open, in few tokens."""

from dataclasses import dataclass
from typing import NamedTuple

from tailplane.ledger.state import Investigation

_STATEMENT_CHARS = 90
_ITEMS_SPELT_OUT = 40


class OpenItem(NamedTuple):
    id: str
    statement: str
    blocks: tuple[str, ...] = ()

    def __str__(self) -> str:
        more = "…" if len(self.blocks) > 2 else ""
        blocks = f" (blocks {','.join(self.blocks[:2])}{more})" if self.blocks else ""
        return f"{self.id} {self.statement}{blocks}"


@dataclass(frozen=True)
class Confrontation:
    """True while the goal cannot be called answered. As a string, it is what to tell the agent."""

    hypotheses: tuple[OpenItem, ...]
    gaps: tuple[OpenItem, ...]
    nothing_claimed: bool

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(item.id for item in (*self.hypotheses, *self.gaps))

    def __bool__(self) -> bool:
        return self.nothing_claimed or bool(self.hypotheses or self.gaps)

    def __str__(self) -> str:
        if self.nothing_claimed:
            return "There is no hypothesis yet: add one, gather evidence, and decide it by citing that evidence."
        if not self:
            return "Nothing is open."
        items = (*self.hypotheses, *self.gaps)
        rest = " ".join(item.id for item in items[_ITEMS_SPELT_OUT:])
        lines = [*map(str, items[:_ITEMS_SPELT_OUT]), *([f"Also open: {rest}"] if rest else [])]
        return "\n".join(["Still open:", *lines, "Cite evidence to settle each, or stop with abandoned."])


def confrontation(state: Investigation) -> Confrontation:
    return Confrontation(
        hypotheses=tuple(OpenItem(one.id, _short(one.statement)) for one in state.hypotheses if one.status == "open"),
        gaps=tuple(OpenItem(gap.id, _short(gap.question), gap.blocks) for gap in state.gaps if gap.status == "open"),
        nothing_claimed=not state.hypotheses,
    )


def _short(statement: str) -> str:
    return statement if len(statement) <= _STATEMENT_CHARS else statement[: _STATEMENT_CHARS - 1] + "…"
