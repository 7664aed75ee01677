"""The conversation so far."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from tailplane.agent.assignment import Assignment
from tailplane.agent.prompting.text import clip_tokens, fence, paragraphs
from tailplane.agent.tools.base import RESULT_TOKENS, Result
from tailplane.facts.ledger import RoundEnded
from tailplane.facts.loop import Prose, ToolCalled

if TYPE_CHECKING:
    from pydantic_ai.messages import ModelResponse

_NOTES_TOKENS = 1200


class Turn(NamedTuple):
    """One reply, and a result for each call in it."""

    text: str
    results: tuple[Result, ...]
    response: "ModelResponse | None" = None
    """As the provider sent it, because signed reasoning must go back unchanged. The record does not keep it."""
    then: str = ""
    """What tailplane tells the model after the results."""


def recorded_turns(assignment: Assignment) -> list[Turn]:
    """What the model said and was told in the round that was interrupted."""
    turns, said = [], ""
    attempt = assignment.attempt
    start = max((at for at, fact in enumerate(attempt) if isinstance(fact, RoundEnded)), default=0)
    for fact in attempt[start:]:
        if isinstance(fact, Prose):
            said += fact.text
        elif isinstance(fact, ToolCalled) and fact.blob:
            shown = b"".join(assignment.port.read_blob(fact.blob)).decode()
            turns.append(Turn(said, (Result.recorded(fact, shown),)))
            said = ""
    return [*turns, Turn(said, ())] if said else turns


def as_plain_text(turns: Sequence[Turn], scale: float) -> str:
    """Write turns as text: recorded ones, and any in a request with no tools, where tool blocks may be refused."""
    parts = []
    for turn in turns:
        if turn.text.strip():
            parts.append(f"Your notes:\n{fence(clip_tokens(turn.text.strip(), int(_NOTES_TOKENS * scale)))}")
        # A refusal has a body when it says what to repair.
        shown = [result for result in turn.results if result.body or not result.refused]
        parts += [f"You called {result.call}\n{result.text(int(RESULT_TOKENS * scale))}" for result in shown]
        if refused := len(turn.results) - len(shown):
            parts.append(f"Calls refused: {refused}.")
    return paragraphs(*parts)
