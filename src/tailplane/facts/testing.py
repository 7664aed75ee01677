"""How a flight may run the repository's code, and what came of it."""

from typing import Literal

from tailplane.facts.base import Frozen


class OwnJob(Frozen):
    """Where the user ran the command that failed. Experiments repeat it in this process's environment."""

    checkout: str
    """The root of the user's checkout, which holds the installed dependencies."""
    folder: str = ""
    """The command's working folder, from that root."""
    uncommitted: bool = False
    """Whether the pinned commit is a snapshot of uncommitted work, with the checkout's HEAD as its parent."""
    parent: str | None = None
    patch: str | None = None
    """With `parent`, the blob that `code/snapshots.py` makes that commit from again. None if it would hold a secret."""
    shallowness: str | None = None
    """For a shallow checkout, how to deepen it on the CI service that ran the command."""
    is_over: bool = False
    """Set when a later flight takes the failure up. That one runs the command in the sandbox, like any other."""


class Running(Frozen):
    """Chosen by whoever opens the flight, and never by the agent."""

    tests: str | None = None
    """The test command."""
    unsandboxed: bool = False
    runs: int | None = None
    """The most experiments to run."""
    own_job: OwnJob | None = None
    """Set only for a flight that the command which opened it also works."""


class Counts(Frozen):
    passed: int
    failed: int
    skipped: int
    """With those that are expected to fail."""


class RunBefore(Frozen):
    """The runner's run of the same command on the pinned commit."""

    passed: bool
    summary: str
    blob: str
    counts: Counts | None


class Item(Frozen):
    name: str
    """A test, a file or an error."""
    lines: tuple[str, ...] = ()
    """The `-` and `+` lines in question."""


class Concern(Frozen):
    """Something that a green run hides, for whoever approves the change."""

    heading: str
    items: tuple[Item, ...]
    more: int = 0
    """How many items are not listed."""


class Comparison(Frozen):
    """What the two runs show together."""

    before: RunBefore
    holds: bool
    why: str
    """Sentences, or nothing where a failed run speaks for itself."""
    concerns: tuple[Concern, ...] = ()


class TestsRan(Frozen):
    """The runner's own run, on the final tree."""

    kind: Literal["tests.result"] = "tests.result"
    command: str
    passed: bool
    """Whether it exited with 0, which alone does not meet `tests-pass`."""
    summary: str
    blob: str
    """The output, redacted."""
    tree: str
    sandboxed: bool
    counts: Counts | None = None
    """None where the command reported no tests."""
    comparison: Comparison | None = None
    """None only in what 0.1.0 recorded."""

    @property
    def accepted(self) -> bool:
        return self.passed and (self.comparison is None or self.comparison.holds)

    @property
    def result(self) -> str:
        return "passed" if self.accepted else "exited with 0, but not accepted" if self.passed else "failed"

    @property
    def before_and_after(self) -> dict[str, str]:
        if self.comparison is None:
            return {}
        before = self.comparison.before
        return {"Before": _in_words(before.counts, before.summary), "After": _in_words(self.counts, self.summary)}


def _in_words(counts: Counts | None, summary: str) -> str:
    """A summary begins with how the command ended."""
    if counts is None:
        return f"{summary.partition(';')[0]}, with no tests reported"
    return f"{counts.passed:,} passed, {counts.failed:,} failed, {counts.skipped:,} skipped"
