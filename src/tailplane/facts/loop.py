"""Facts about the work: the trace, and how it ended."""

from typing import Literal

from pydantic import Field, JsonValue

from tailplane.facts.base import Frozen
from tailplane.facts.diagnosis import Citation, Diagnosis, RejectedCitation
from tailplane.facts.envelope import Move

Phase = Literal["locate", "context", "prove", "repair", "investigate", "diagnose"]
Outcome = Literal["completed", "failed", "blocked", "exhausted"]
DESCRIPTION_CHARS = 16_384
TITLE_CHARS = 200


class PhaseChanged(Frozen):
    kind: Literal["loop.phase"] = "loop.phase"
    phase: Phase
    state: Literal["started", "done", "skipped", "failed"]
    detail: str = ""


class Notice(Frozen):
    """Something that the reader of the trace should know, in tailplane's words."""

    kind: Literal["loop.notice"] = "loop.notice"
    text: str
    caveat: bool = False
    """Whether it qualifies the result, and so is shown with it."""


class Prose(Frozen):
    """A batch of the model's streamed text."""

    kind: Literal["loop.prose"] = "loop.prose"
    text: str


class ModelCalled(Frozen):
    kind: Literal["loop.model-call"] = "loop.model-call"
    model: str
    tools: tuple[str, ...]
    """Those bound to the request."""
    input_tokens: int
    output_tokens: int
    cached_tokens: int = 0
    cost: float | None
    """US dollars, or None where the model has no known price."""


class ToolCalled(Frozen):
    kind: Literal["loop.tool-call"] = "loop.tool-call"
    tool: str
    arguments: dict[str, JsonValue]
    move: Move | None = None
    on_ledger: bool = False
    """Whether the tool is one of the ledger's, which use up no tool calls."""
    evidence: str | None = None
    """The id that the result starts with."""
    blob: str | None = None
    """The result as the model saw it."""
    summary: str = ""
    refused: str | None = None
    """Why the call was not run."""
    sent_back: bool = False
    """Whether the refusal was the call's one chance at repair."""
    changed: tuple[str, ...] = ()
    """The files that the call changed."""
    patch: str | None = None
    """If it changed any, the blob of the work's whole change so far, against the pinned commit."""


class Diagnosed(Frozen):
    kind: Literal["loop.diagnosis"] = "loop.diagnosis"
    diagnosis: Diagnosis
    rejected: tuple[RejectedCitation, ...] = ()
    first_pass: bool = False
    set_aside: tuple[Citation, ...] = Field(default=(), exclude_if=lambda cited: not cited)
    """Real quotes of passing lines or runner boilerplate, which are no evidence."""
    misquoted: tuple[str, ...] = Field(default=(), exclude_if=lambda words: not words)
    """What the cause or fix puts in quotation marks, and its source does not hold."""
    unchecked: int = Field(default=0, exclude_if=lambda count: not count)
    """How many quotes the model gave past the limit."""


class LandingProposed(Frozen):
    kind: Literal["landing.proposal"] = "landing.proposal"
    title: str
    description: str
    citations: tuple[Citation, ...] = ()
    """Each `path:line` in the description, with the line that it names."""
    rejected: tuple[RejectedCitation, ...] = ()
    logged: str = Field(default="", exclude_if=lambda logged: not logged)
    """Beside an agent's answer about a failed build, the log's own failure as a sentence."""
    doubts: tuple[str, ...] = Field(default=(), exclude_if=lambda doubts: not doubts)
    """What speaks against that answer."""

    @property
    def headline(self) -> str:
        return f"In doubt: {self.title}" if self.doubts else self.title

    @property
    def cautions(self) -> tuple[str, ...]:
        """What to read before the answer, in tailplane's words."""
        doubted = f"The agent's answer is in doubt. {' '.join(self.doubts)}" if self.doubts else ""
        return tuple(filter(None, (self.logged, doubted)))


class Asked(Frozen):
    kind: Literal["loop.question"] = "loop.question"
    question: str


class Digest(Frozen):
    """What an attempt tried, written from its facts for the next one."""

    kind: Literal["loop.digest"] = "loop.digest"
    text: str


class LoopEnded(Frozen):
    kind: Literal["loop.outcome"] = "loop.outcome"
    outcome: Outcome
    reason: str = ""
    spent: Literal["wall-clock", "tokens", "cost"] | None = None
    """The budget that ran out."""
