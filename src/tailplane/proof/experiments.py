"""What the planner is given, what it asks for, and its notebook of the runs so far."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from tailplane.facts.proof import Hunk, Package, Proof, RunResult, Step, Tally


class Pin(NamedTuple):
    ecosystem: str
    name: str
    version: str | None
    """None removes the package."""


@dataclass(frozen=True)
class Setup:
    """Everything that may differ between two runs."""

    commit: str
    whole: bool = False
    """The whole step, and not the failing test alone."""
    after: tuple[str, ...] = ()
    """Tests to run first."""
    carried: bool = False
    """With the head's test files in place of the commit's."""
    undone: tuple[Hunk, ...] = ()
    pins: tuple[Pin, ...] = ()
    earlier_clock: bool = False
    without: tuple[str, ...] = ()
    """Ignored files and folders to leave out."""

    @cached_property
    def key(self) -> str:
        """Names the setup in the record."""
        hunks = sorted((hunk.path, hunk.first, hunk.last, hunk.lines) for hunk in self.undone)
        parts = (self.commit, self.whole, self.after, self.carried, hunks, sorted(map(tuple, self.pins)))
        return hashlib.sha256(ascii((*parts, self.earlier_clock, *sorted(self.without))).encode()).hexdigest()[:16]

    def at(self, commit: str) -> "Setup":
        return replace(self, commit=commit)


class Experiment(NamedTuple):
    step: Step
    setup: Setup


class Outcome(NamedTuple):
    key: str
    """Of its setup."""
    result: RunResult
    missing: bool = False
    """For `other`: the tree has no such test."""
    others_failed: bool = False
    """For `passed`: this failure is gone, but the command is still red."""
    ran_before: tuple[str, ...] = ()
    """For a whole step that failed: the tests that ran before the failing one, in order."""
    also_failed: tuple[int, ...] = ()
    """For a whole step: the positions in `Case.tests` of the cause's other tests that failed.

    Where several tests have the first one's name, those of them that failed count down from -1.
    """


class Added(NamedTuple):
    """A Python package that the change added. It may move others, where npm gives each its own copies."""

    name: str
    needs: frozenset[str] | None
    """All that it requires, directly or not. None if it is not installed here to be read."""

    def may_bring(self, package: Package) -> bool:
        return package.ecosystem == "python" and (self.needs is None or package.name in self.needs)


@dataclass(frozen=True)
class Case:
    head: str
    base: str | None
    may_flake: bool = True
    """A compiler's or a linter's error does not come and go, so it needs no repeats."""
    can_select: bool = True
    """Whether the failing test can be run alone."""
    uncommitted: bool = False
    """Whether `head` is a snapshot of uncommitted work."""
    packages: tuple[Package, ...] = ()
    """Those whose versions differ from a passing build's, the likeliest cause first."""
    unlike_the_log: tuple[Package, ...] = ()
    """Those that this machine has at another version (`good`) than the failing log shows (`bad`)."""
    can_set_clock: bool = False
    edits_ci: bool = False
    """Whether the change edits the CI configuration, which the runs do not follow."""
    chosen: tuple[str, ...] = ()
    """The packages and installer's options that the change altered, which runs of the base have too."""
    added: tuple[Added, ...] = ()
    ignored: tuple[str, ...] = ()
    """The ignored files and folders that every run gets. They are the user's own, or made from the change."""
    shared_path: str | None = None
    """A path that the error names, and that runs outside the sandbox all share."""
    doubt_of_the_install: str | None = None
    """How the change's source may have reached every run, as an installed copy or as generated code."""
    tests: tuple[str, ...] = ()
    """All that the cause fails, as far as they are listed. The experiments are on the first."""
    is_in_the_bases_log: bool = False
    """Whether the base branch's own build had this failure."""
    most_runs: int = 40


class History(Protocol):
    """What the planner reads of the repository. The same question always gets the same answer."""

    def parents(self, commit: str) -> Sequence[str]: ...

    def subject(self, commit: str) -> str: ...

    def line(self, old: str, new: str) -> Sequence[str]:
        """`new` and its first parents that `old` does not hold, oldest first."""

    def change(self) -> Sequence[str]:
        """Every commit that the head holds and the base does not, oldest first, without uncommitted work."""

    def ancestors(self, commit: str) -> Sequence[str]:
        """Some hundreds of its first parents, nearest first."""

    def suspects(self, commits: Sequence[str]) -> Sequence[str]:
        """Those that touch what the failure names, the likeliest first."""

    def undoing(self, old: str, new: str) -> Sequence[Hunk]:
        """The head's hunks whose undoing takes back what changed from `old` to `new`, the likeliest cause first."""

    def editors(self, hunks: Sequence[Hunk], since: str) -> Sequence[str]:
        """The first-parent commits after `since` that edited these lines, newest first."""

    def is_test(self, path: str) -> bool: ...

    def is_at_the_failure(self, hunk: Hunk) -> bool:
        """Whether the failure is reported on one of these lines."""

    def doubt(self) -> str | None:
        """How the change may still be guilty, through something that the runs do not vary, if the base fails too."""

    def doubt_of_packages(self) -> str | None:
        """How the change may have brought a version that it does not name."""

    def chooser(self, package: Package) -> tuple[str, Sequence[Hunk]] | None:
        """The change's commit and lines that choose the package's bad version, if any do."""


class Unanswered(Exception):
    """The ladder needs runs that have not been made."""

    def __init__(self, experiments: Sequence[Experiment]) -> None:
        self.experiments = tuple(experiments)


class Contradicted(Exception):
    """One setup has both passed and failed."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup


class Notebook:
    """Answers the ladder from the runs so far, and holds what it has concluded.

    It shows only the runs that were asked for, so a replay takes the same path whatever came later.
    """

    def __init__(self, outcomes: Iterable[Outcome]) -> None:
        self._made: dict[str, list[Outcome]] = {}
        for outcome in outcomes:
            self._made.setdefault(outcome.key, []).append(outcome)
        self._asked: dict[str, int] = {}
        self._setups: dict[str, Setup] = {}
        self.proof = Proof()
        self.expects_flakes = False

    @property
    def spent(self) -> int:
        return sum(self._asked.values())

    def ask(self, *wanted: tuple[Step, Setup, int]) -> None:
        """Has each setup run that many times in all. The runs that are lacking may be made together."""
        lacking: list[Experiment] = []
        for step, setup, times in wanted:
            coming = sum(each.setup.key == setup.key for each in lacking)
            lacking += [Experiment(step, setup)] * (times - len(self._made.get(setup.key, ())) - coming)
        if lacking:
            raise Unanswered(lacking)
        for _, setup, times in wanted:
            self._asked[setup.key] = max(times, self._asked.get(setup.key, 0))
            self._setups[setup.key] = setup
        for _, setup, _ in wanted:
            if not self.expects_flakes and (tally := self.tally(setup)).failed and tally.passed:
                raise Contradicted(setup)

    def once(self, step: Step, setup: Setup) -> Outcome:
        self.ask((step, setup, 1))
        return self.seen(setup)[0]

    def passes(self, step: Step, setup: Setup) -> bool:
        return self.once(step, setup).result == "passed"

    def fails(self, step: Step, setup: Setup) -> bool:
        return self.once(step, setup).result == "failed"

    def repeat(self, setup: Setup, times: int) -> None:
        """Two at a time, so that a flake shows itself early and both cores are used."""
        while (made := len(self.seen(setup))) < times:
            self.ask(("repeat", setup, min(made + 2, times)))

    def seen(self, setup: Setup) -> list[Outcome]:
        return self._made.get(setup.key, [])[: self._asked.get(setup.key, 0)]

    def passed_once(self) -> list[Setup]:
        return [setup for setup in self._setups.values() if self.tally(setup) == Tally(passed=1)]

    def whole_steps(self, commit: str) -> list[Outcome]:
        """Those on this commit, whatever was varied, that reached the test."""
        setups = (setup for setup in self._setups.values() if setup.whole and setup.commit == commit)
        return [outcome for setup in setups for outcome in self.seen(setup) if outcome.result != "other"]

    def tally(self, setup: Setup) -> Tally:
        results = [outcome.result for outcome in self.seen(setup)]
        return Tally(failed=results.count("failed"), passed=results.count("passed"))

    def conclude(self, finding: str | None = None, **fields: Any) -> None:
        established = tuple(dict.fromkeys([*self.proof.established, *filter(None, [finding])]))
        self.proof = self.proof.model_copy(update={**fields, "established": established})
