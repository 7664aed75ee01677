"""What is known about one failure beyond its own log. Whatever could not be found out is None."""

from collections.abc import Sequence, Set
from typing import NamedTuple

from tailplane.attribution.edits import Edit
from tailplane.facts.base import Attribution
from tailplane.facts.diagnosis import Failure, Line
from tailplane.logs.versions import VersionChange

RERUN_THE_FLAKE = "Rerun the job, and report the flake to whoever owns it."


class OtherBuild(NamedTuple):
    """How the job ended in another build."""

    where: str
    """Reads after "on", as in `main 77aa01c (run 9120)`."""
    passed: bool = False
    failures: Sequence[Failure] = ()
    """Empty if it passed, or its log was not read."""
    spared_job: str | None = None
    """Another job with this cause, which passed there."""
    edits: Sequence[Edit] | None = None
    """Since that build's commit."""
    unmatched_job: str | None = None
    """Another job with this cause, which failed there but is not known to have had it."""


class PassingRun(NamedTuple):
    """The same commit passed."""

    where: str
    is_later: bool


class Drift(NamedTuple):
    """How the build differs from a passing one."""

    where: str
    versions: Sequence[VersionChange]
    edits: Sequence[Edit] | None
    """Since the commit that passed, which need not be where the change under test starts."""
    shows_versions: bool = True


class Evidence(NamedTuple):
    window: Sequence[Line] = ()
    edits: Sequence[Edit] | None = None
    """The change under test."""
    failing_source: str = ""
    """The text of the file in which it fails."""
    failing_line: str = ""
    reached: Set[str] | None = None
    """The names of the files that it leads to, through any number of imports."""
    rerun: PassingRun | None = None
    base: OtherBuild | None = None
    """The base branch's newest result."""
    base_retried: Sequence[OtherBuild] = ()
    """Failures on the base branch whose commit went on to pass."""
    drift: Drift | None = None


class Verdict(NamedTuple):
    attribution: Attribution
    because: tuple[str, ...]
    changed_lines: tuple[str, ...] = ()
    fix: str | None = None
    """What to do instead of mending the change."""
    more_changed_lines: int = 0


def doubted(claim: str, doubt: str) -> Verdict:
    """An `unknown` verdict. Claim and doubt form one reason, so that no view shows the claim alone."""
    return Verdict("unknown", (f"{claim} {doubt}",))
