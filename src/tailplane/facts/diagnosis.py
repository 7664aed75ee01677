"""What went wrong in a build, and the lines that show it."""

import re
from datetime import datetime
from typing import Literal, NamedTuple

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from tailplane.facts.base import Attribution, Frozen
from tailplane.facts.proof import Proof, Proved

Category = Literal[
    "test", "compile", "typecheck", "lint", "dependency", "container", "config", "permission", "resource", "network",
    "inconclusive",
]  # fmt: skip
OUTSIDE: tuple[Category, ...] = ("network", "permission", "resource")
"""The categories of failures that come from a build's surroundings."""
SURE_ENOUGH = 0.7
"""With less confidence than this, a first pass says that it is not sure."""
REPORT_CONFIDENCE = 0.6
"""For a failure that only a test report holds. Nothing shows that it is why the job failed, so it is not sure."""


class Line(NamedTuple):
    """One line as a person sees it, numbered from 1."""

    n: int
    text: str


PASSING_LOG = "passing-log"
NAMED_SOURCES = ("log", "diff", "ticket", PASSING_LOG)
_TOOL_RESULT = re.compile(r"(E\d+) \(\S+\)")


def source_for_path(path: str) -> str:
    """A file that has the name of another source is cited as `./name`."""
    return f"./{path}" if path in NAMED_SOURCES or _TOOL_RESULT.fullmatch(path) else path


class Citation(Frozen):
    source: str
    """`log`, `passing-log`, `diff`, `ticket`, a tool's result such as `E2 (git_log)`, or a path in the repository."""
    first: int
    last: int
    quote: str
    job: str | None = None
    """Whose log, when the flight read several."""
    edited: bool = Field(default=False, exclude_if=lambda edited: not edited)
    """Whether the lines are there only in the flight's own change, and not at its commit."""

    @property
    def is_of_a_file(self) -> bool:
        return self.source not in NAMED_SOURCES and self.result_id is None

    @property
    def result_id(self) -> str | None:
        """The id of the tool's result that is quoted, if one is."""
        found = _TOOL_RESULT.fullmatch(self.source)
        return found[1] if found else None


class RejectedCitation(Frozen):
    source: str
    quote: str
    reason: str


class Rival(Frozen):
    """Another message that may be the cause."""

    summary: str
    line: int


class Diagnosis(Frozen):
    category: Category
    root_cause: str
    fix: str
    confidence: float
    evidence: tuple[Citation, ...]
    candidates: tuple[Rival, ...] = Field(default=(), exclude_if=lambda rivals: not rivals)
    """Where a first pass is not sure, what else may be the cause."""


class Advice(Frozen):
    """From the repository's list of known failures."""

    text: str
    runbook: str | None = None


class Seen(Frozen):
    """The same fingerprint in other builds of the repository."""

    builds: int
    first_at: datetime
    last_at: datetime
    flight: int
    attribution: Attribution
    found: str | None
    """What a model diagnosed in that flight."""
    proved: Proved | None = None
    """What that flight's experiments showed of its own build."""


class Instance(Frozen):
    """One test or place that a cause fails, with what to show if it is the one that matters."""

    key: str
    """The same in another build: the test's id, or else the message and its file."""
    cause: str = ""
    """The fingerprint of its own cause, which is the entry's unless that gathers several."""
    summary: str
    locations: tuple[str, ...] = ()
    evidence: tuple[Citation, ...] = ()
    reproduce: str | None = None
    url: str | None = None


class Failure(Frozen):
    """One distinct cause of a red build, worked out with no model."""

    job: str | None = None
    other_jobs: tuple[str, ...] = ()
    """Those that failed for the same cause."""
    step: str | None = None
    command: str | None = None
    category: Category
    summary: str
    confidence: float | None = Field(default=None, exclude_if=lambda confidence: confidence is None)
    """The chance that `summary` is a cause."""
    count: int = 1
    """Of all its tests, or else its errors, however many are listed."""
    tests: tuple[str, ...] = ()
    locations: tuple[str, ...] = ()
    """`path:line` or `path`, the most telling first."""
    more_locations: int = Field(default=0, exclude_if=lambda count: not count)
    """How many are not listed."""
    fingerprint: str
    attribution: Attribution = "unknown"
    because: tuple[str, ...] = ()
    reproduce: str | None = None
    url: str | None = None
    remedy: str | None = None
    """What the failing tool itself says to do."""
    evidence: tuple[Citation, ...] = ()
    changed_lines: tuple[str, ...] = ()
    """The diff's `-` and `+` lines where it fails."""
    more_changed_lines: int = Field(default=0, exclude_if=lambda count: not count)
    """How many more the same edit has."""
    owners: tuple[str, ...] = ()
    advice: Advice | None = None
    seen: Seen | None = None
    proof: Proof | None = None
    """What experiments showed. None unless they were asked for."""
    instances: SkipJsonSchema[tuple[Instance, ...]] = Field(default=(), exclude=True, repr=False)
    """For comparing builds. They are never recorded."""

    @property
    def is_sure(self) -> bool:
        return self.confidence is None or self.confidence >= SURE_ENOUGH


class LeftOut(Frozen):
    """The causes that were counted and attributed, but are not listed."""

    causes: int
    tests: int
    attributions: dict[Attribution, int]
    """How many of these causes have each."""
