"""What experiments showed about the cause of a failure."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from tailplane.facts.base import Attribution, Frozen

Verdict = Literal["commit", "dependency", "order", "flaky", "clock", "not-reproduced", "undecided"]
Step = Literal[
    "reproduce", "repeat", "order", "control", "commits", "hunks", "packages", "clock", "confirm", "whole-step"
]
RunResult = Literal["passed", "failed", "other"]
"""`passed` needs the test to have run, and `failed` needs the same test with the same error."""
Proved = Literal["proved", "partly proved"]
FileEdit = Literal["deleted", "renamed", "made-executable", "made-not-executable", "made-link", "made-file"]
EXPERIMENT = "experiment"
"""What a run is called as a source of evidence, where a tool's result has the tool's name."""


class Hunk(Frozen):
    """Lines of the failing tree. Where lines were only deleted, it names the line before them."""

    path: str
    first: int
    last: int
    lines: tuple[str, ...] = ()
    """The `-` and `+` lines of the edit that made it so."""
    more_lines: int = 0
    """How many of those the record leaves out."""
    withheld: bool = False
    """Whether it leaves them all out, because the file is hidden or secret."""
    file_edit: FileEdit | None = None
    """What was done to the file as a whole. `made-file` is for one that was a symbolic link."""
    renamed_to: str | None = None
    """For `renamed`, the file of the failing tree that git takes for its successor."""

    @property
    def start(self) -> str:
        """Where it begins. An edit to a whole file has no line."""
        return self.path if self.file_edit else f"{self.path}:{self.first}"


def places_of(hunks: Sequence[Hunk]) -> str:
    return hunks[0].start + (f" and {len(hunks) - 1} more" if len(hunks) > 1 else "")


class Package(Frozen):
    name: str
    good: str
    bad: str | None
    """None for a package that was dropped."""
    ecosystem: Literal["python", "npm"] = "python"


class Tally(Frozen):
    failed: int = 0
    passed: int = 0

    @property
    def total(self) -> int:
        return self.failed + self.passed


class Run(Frozen):
    step: Step
    commit: str
    command: str
    result: RunResult
    seconds: float
    varied: str = ""
    """What differed from that commit as it stands, in words."""
    whole: bool = False
    """Whether it ran the whole step, and not the failing test alone."""
    is_still_red: bool = Field(default=False, exclude_if=lambda is_red: not is_red)
    """For a whole step that `passed`: this failure is gone, but the command failed."""


class Proof(Frozen):
    verdict: Verdict = "undecided"
    confirmed: bool = False
    """Whether repeated runs with and without the cause all agreed. Only then is it called proved."""
    partly: bool = False
    """Whether the whole step is still red without the cause."""
    attribution: Attribution = "unknown"
    commit: str | None = None
    uncommitted: bool = False
    subject: str | None = None
    """The first line of the commit's message."""
    place: tuple[int, int] | None = None
    """The commit's place among the change's, oldest first, and how many there are."""
    hunks: tuple[Hunk, ...] = ()
    """The smallest undo that makes the failure go away."""
    by_other_commits: tuple[int, ...] = ()
    """The positions in `hunks` of those that `commit`, or the uncommitted work, did not make."""
    other_hunks: tuple[Hunk, ...] = ()
    """Where two branches pass apart and fail merged, the other branch's smallest undo."""
    new_test: bool = False
    """Whether the test has never passed. The runs cannot say whether it or the code is wrong."""
    polluter: str | None = None
    packages: tuple[Package, ...] = ()
    unlike_the_log: tuple[Package, ...] = ()
    """For `not-reproduced`, those that this machine has at another version (`good`) than the log shows (`bad`)."""
    with_cause: Tally = Tally()
    without_cause: Tally = Tally()
    """For a flake, the runs at the base."""
    with_undo: Tally | None = Field(default=None, exclude_if=lambda tally: tally is None)
    """For `order`, the runs after the polluter with `hunks` undone."""
    whole_step_passed: bool = False
    stand_in: str | None = None
    """What was run as the whole step, where that was not all of the log's step."""
    established: tuple[str, ...] = ()
    """Sentences, in the order in which they became known."""
    obstacle: str | None = None
    """What stopped the proof, and what would help."""
    shared_with: str | None = None
    """The fingerprint of the failure whose cure was tried on this one, in place of a search."""
    runs: tuple[Run, ...] = ()

    @property
    def proved(self) -> Proved | None:
        return ("partly proved" if self.partly else "proved") if self.confirmed else None

    @property
    def is_in_doubt(self) -> bool:
        """Whether the cause may be old and innocent, until what the obstacle asks for is done."""
        return self.confirmed and self.attribution == "unknown" and self.obstacle is not None


class ExperimentRan(Frozen):
    kind: Literal["proof.run"] = "proof.run"
    fingerprint: str
    """Of the failure that it was run for."""
    run: Run
    blob: str
    """The output, redacted."""
    why: str = ""
    """For `other`, what happened instead."""
    key: str
    """Names the tree, packages and tests, so that a later lease need not repeat the run."""
    missing: bool = False
    """For `other`: the tree has no such test."""
    others_failed: bool = False
    """For `passed`: this failure is gone, but the command is still red."""
    also_failed: tuple[int, ...] = Field(default=(), exclude_if=lambda positions: not positions)
    """For a whole step, the failure's other tests that failed, numbered as in `proof.experiments.Outcome`."""
    body: str | None = None
    """For a whole step that failed, the blob of the tests that ran before the failing one, as JSON."""


class Established(Frozen):
    """A finding, recorded as soon as it is known."""

    kind: Literal["proof.established"] = "proof.established"
    fingerprint: str
    text: str
    afresh: bool = False
    """Whether the failure's earlier findings no longer stand, because one tree both passed and failed."""


class ProofEnded(Frozen):
    """One failure's last word, whether or not it is confirmed."""

    kind: Literal["proof.ended"] = "proof.ended"
    fingerprint: str
    proof: Proof
    patch: str | None = None
    """The blob of the patch that undoes the guilty hunks. None where it would show a secret or a hidden file."""
    undo_mends: bool = False
    """Whether that patch ends this failure, and leaves the tests and their configuration alone."""
    formatter_mends: bool = False
    """Whether the failure shows here and is only about layout, and the step names a formatter that can write."""

    @property
    def has_a_repair(self) -> bool:
        """Whether an undo or a pin ends this failure, whatever becomes of the step's others."""
        pin_mends = self.proof.verdict == "dependency" and self.proof.confirmed
        return (self.undo_mends or pin_mends) and not self.proof.is_in_doubt

    @property
    def can_be_mended(self) -> bool:
        """Whether a formatter, an undo or a pin is the next step."""
        return self.formatter_mends or (self.has_a_repair and self.proof.whole_step_passed)
