"""Facts from the model-free phases: exactly what the agent is given to work from."""

from typing import Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from tailplane.facts.base import Frozen
from tailplane.facts.ci import CiJob
from tailplane.facts.diagnosis import Diagnosis, Failure, LeftOut, Line
from tailplane.facts.repairs import RepairTried


class Definition(Frozen):
    name: str
    first: int
    last: int
    reasons: tuple[str, ...] = ()


class Place(Frozen):
    path: str
    score: float
    reasons: tuple[str, ...]
    functions: tuple[Definition, ...] = ()


class RecentCommit(Frozen):
    id: str
    date: str
    author: str
    subject: str


class Located(Frozen):
    kind: Literal["context.located"] = "context.located"
    files: tuple[Place, ...]
    """Best first."""
    tests: tuple[str, ...] = ()
    """Test files that bear on the best files."""
    commits: tuple[RecentCommit, ...] = ()
    """The newest that touched the best files."""


class JobsLocated(Frozen):
    kind: Literal["context.jobs"] = "context.jobs"
    jobs: tuple[CiJob, ...]
    """Those that did not pass, the one to diagnose first."""
    notes: dict[str, str] = {}
    """By name, a few words on each job that has no failure listed under its own name. The newest fact counts."""


class PassingLog(Frozen):
    """The same job's log from when it last passed."""

    blob: str
    versions: tuple[str, ...] = ()
    """How the failing log's versions differ from this one's, those that the failure points at first."""
    more_versions: int = 0


class LogRead(Frozen):
    kind: Literal["context.log"] = "context.log"
    job: str | None = None
    step: str | None = None
    blob: str
    line_count: int
    window: tuple[Line, ...]
    passing: PassingLog | None = Field(default=None, exclude_if=lambda passing: passing is None)


class CommitSinceBase(RecentCommit):
    touches: str | None = None
    """The diff's first file, if this commit changed it."""


class DiffRead(Frozen):
    kind: Literal["context.diff"] = "context.diff"
    base: str
    head: str
    summary: str
    """A citation of `diff` counts lines over this text."""
    commits: tuple[CommitSinceBase, ...] = Field(default=(), exclude_if=lambda commits: not commits)
    """Those that changed the diff's first file, then the newest of the others."""
    has_more_commits: bool = Field(default=False, exclude_if=lambda more: not more)


class FirstPass(Frozen):
    kind: Literal["context.first-pass"] = "context.first-pass"
    diagnosis: Diagnosis
    failures: tuple[Failure, ...]
    failed_tests: int = Field(default=0, exclude_if=lambda count: not count)
    """All of them, listed or not. Set when the list is cut for the record."""
    left_out: LeftOut | None = Field(default=None, exclude_if=lambda left_out: left_out is None)
    unnamed_tests: int = Field(default=0, exclude_if=lambda count: not count)
    """Those that the test runner's closing count has beyond the ones whose names were found."""
    unread_lines: int = Field(default=0, exclude_if=lambda count: not count)
    """Lines of a failed step that was too long to be searched whole."""
    aside: SkipJsonSchema[tuple[Failure, ...]] = Field(default=(), exclude=True, repr=False)
    """One log's errors that the ranker does not point at, for comparing builds. They are never recorded."""

    @property
    def test_count(self) -> int:
        """A record with no total has only its causes' counts."""
        return self.failed_tests or sum(failure.count for failure in self.failures if failure.tests)

    @property
    def gap(self) -> str | None:
        """Why a failure may be missing, if one may."""
        if self.unread_lines:
            return f"The failed step is so long that {self.unread_lines:,} of its lines were not read for causes."
        if self.unnamed_tests:
            tests = "failed test" if self.unnamed_tests == 1 else "failed tests"
            return f"The log counts {self.unnamed_tests:,} {tests} that it does not name in a form that can be read."
        return None


class Context(Frozen):
    logs: tuple[LogRead, ...] = ()
    """The log of the failure to fix first comes first."""
    diff: DiffRead | None = None
    first_pass: FirstPass | None = None
    located: Located | None = None
    repair: RepairTried | None = None
    """The patch made with no model, which the agent is to improve on."""
