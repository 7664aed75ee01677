"""Searches the code: for the commit at which a failure starts, then for the lines whose undoing ends it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from tailplane.facts.proof import Hunk, places_of
from tailplane.proof.confirming import PAIRS, confirm, doubt_of_the_base, smallest_cure
from tailplane.proof.experiments import Case, History, Notebook, Setup

_SUSPECTS_TRIED = 2
_MOST_SKIPS = 3
_MOST_EDITORS_TRIED = 3
_MOST_HUNKS_ADDED = 8
_MERGED = "Each branch is without the failure until they are merged."


class Start(NamedTuple):
    """Where the failure starts."""

    commit: str
    before: str
    """The nearest earlier commit that was found without it."""
    good: str
    """The nearest earlier commit that passed, or else the oldest that was searched."""
    other_branch: str | None = None
    """For a merge whose parents are both without the failure, the second."""


@dataclass
class CodeSearch:
    case: Case
    history: History
    book: Notebook
    red: Setup
    """The setup that fails at the head."""
    carried: bool = False
    """Whether older commits run the head's tests, which is only done where those pass at the base."""

    def at(self, commit: str) -> Setup:
        return self.red if commit == self.red.commit else replace(self.red, commit=commit, carried=self.carried)

    def find_start(self, good: str, bad: str) -> Start:
        start = self._bisect(good, bad)
        if len(parents := self.history.parents(start.commit)) < 2 or start.before != parents[0]:
            return start
        for branch in parents[1:]:
            if self.book.fails("commits", self.at(branch)):
                return self.find_start(parents[0], branch)
        return start._replace(other_branch=parents[1])

    def find_earlier_pass(self, failing: str) -> tuple[str, str] | None:
        """A commit before `failing` that is without the failure, and the oldest one after it that is known to fail."""
        ancestors, back = self.history.ancestors(failing), 1
        while ancestors:
            commit = ancestors[min(back, len(ancestors)) - 1]
            if not self.book.fails("commits", self.at(commit)):
                return commit, failing
            if back >= len(ancestors):
                break
            failing, back = commit, back * 4
        return None

    def prove(self, good: str, bad: str) -> None:
        """Bisection only finds suspects. The proof is an undo that makes the head pass."""
        start = self.find_start(good, bad)
        self.name(start.commit)
        where = "the uncommitted work" if self.book.proof.uncommitted else f"commit {start.commit[:7]}"
        was_absent = any(each.result == "passed" or each.missing for each in self.book.seen(self.at(start.before)))
        unknown = "" if was_absent else ", though no run passed just before that"
        self.book.conclude(f"The failure first shows with {where}{unknown}.")
        hunks = self._undo(start.before, start.commit)
        if not hunks and self.book.once("commits", self.at(start.before)).missing:
            self._prove_new_test(start)
            return
        # Another commit may add a second fault, or have mended this one and broken it again.
        if not (hunks := hunks or self._undo(start.good, self.case.head)):
            self.book.conclude(obstacle="None of the undos that were tried made the failure go away at the head.")
            return
        if later := self._later_start(hunks, start):
            self.name((start := later).commit)
        self.book.conclude(f"It passes with {places_of(hunks)} undone.", hunks=hunks)
        if not confirm(self.case, self.book, self.red, replace(self.red, undone=hunks)):
            return
        authors = self._authors(start, hunks)
        if len(authors) == 1:
            self.name(authors[0])
            others = (at for at, hunk in enumerate(hunks) if not self._made(start.commit, hunk))
            self.book.conclude(by_other_commits=tuple(others) if authors[0] == start.commit else ())
        else:
            self.book.conclude(commit=None, subject=None, place=None, uncommitted=False)
        if any(map(self._is_in_the_change, authors)):
            self.book.conclude(attribution="this-change")
        elif authors and self.case.base and self.book.fails("control", self.at(self.case.base)):
            self._blame_the_base(self.case.base, hunks, start)
        if start.other_branch:
            self.book.conclude(_MERGED)
            self.book.conclude(other_hunks=self._met_in_the_merge(start.other_branch, start.commit))
        elif self.carried:
            self._name_the_merge(good, start)
        if self.book.proof.partly and self.case.may_flake:
            self._complete_the_undo(start, hunks)

    def find_the_shared_state(self, start: Start) -> None:
        """Two tests may meet in state that an edit to the code began to keep. Then neither test is at fault."""
        book, red = self.book, self.red
        code = self._in_the_code(self.history.undoing(start.before, start.commit))
        # The order is proved already, so this must not be what ends the budget.
        if book.spent + PAIRS + 3 * len(code) > self.case.most_runs:
            return
        if not (hunks := smallest_cure(code, lambda some: book.passes("hunks", replace(red, undone=some)))):
            return
        book.ask(("confirm", cure := replace(red, undone=hunks), PAIRS))
        whole = book.once("whole-step", replace(cure, whole=True, after=()))
        if book.tally(cure).passed == PAIRS and whole.result == "passed":
            book.conclude(f"It passes in that order with {places_of(hunks)} undone.", hunks=hunks)
            book.conclude(with_undo=book.tally(cure), whole_step_passed=not whole.others_failed)

    def name(self, commit: str, as_verdict: bool = True) -> None:
        if as_verdict:
            self.book.conclude(verdict="commit")
        if self.case.uncommitted and commit == self.case.head:
            self.book.conclude(uncommitted=True, commit=None, subject=None, place=None)
            return
        change = list(self.history.change())
        place = (change.index(commit) + 1, len(change)) if commit in change else None
        subject = self.history.subject(commit)
        self.book.conclude(commit=commit, subject=subject, place=place, uncommitted=False)

    def _blame_the_base(self, base: str, hunks: Sequence[Hunk], start: Start) -> None:
        """The change may add a fault of its own to a test that was already red."""
        made = self.history.undoing(base, self.case.head)
        if ours := [hunk for hunk in hunks if any(_overlap(hunk, each) for each in made)]:
            self.book.conclude(commit=None, subject=None, place=None, by_other_commits=())
            self.book.conclude(
                obstacle=f"The base has failed since commit {start.commit[:7]}, but your change's edit at "
                f"{places_of(ours)} had to be undone too: check it, and run again once the base is mended."
            )
        elif doubt := doubt_of_the_base(self.case, self.history, self.book, self.at(base)):
            self.book.conclude(obstacle=doubt)
        else:
            self.book.conclude(attribution="base-broken")

    def _is_in_the_change(self, commit: str) -> bool:
        return commit in self.history.change() or (self.case.uncommitted and commit == self.case.head)

    def _bisect(self, good: str, bad: str) -> Start:
        line = list(self.history.line(good, bad)) or [bad]
        # On a merged branch the line starts from where it forked, which `good` may have left behind.
        commits = [next(iter(self.history.parents(line[0])), good), *line]
        low, high, passed = 0, len(commits) - 1, 0
        skipped: set[int] = set()
        suspects = [commits.index(commit) for commit in self.history.suspects(line)][:_SUSPECTS_TRIED]
        while untried := [at for at in range(low + 1, high) if at not in skipped]:
            middle = min(untried, key=lambda at: abs(2 * at - low - high))
            suspect = suspects.pop(0) if suspects else -1
            probes = [at for at in (suspect, suspect - 1) if at in untried] or [middle]
            self.book.ask(*(("commits", self.at(commits[at]), 1) for at in probes))
            for at in (at for at in probes if low < at < high):
                outcome = self.book.once("commits", self.at(commits[at]))
                if outcome.result == "failed":
                    high = at
                elif outcome.result == "passed":
                    low = passed = at
                elif outcome.missing or len(skipped) >= _MOST_SKIPS:
                    low = at
                else:
                    skipped.add(at)
        return Start(commits[high], commits[low], commits[passed])

    def _undo(self, old: str, new: str) -> tuple[Hunk, ...] | None:
        def cures(hunks: tuple[Hunk, ...]) -> bool:
            return self.book.passes("hunks", replace(self.red, undone=hunks))

        hunks = self.history.undoing(old, new)
        code = self._in_the_code(hunks)
        # Undoing a new test takes it away, which is no pass, so the code is tried with the tests left as they are.
        if code and len(code) < len(hunks) and self.case.may_flake and (found := smallest_cure(code, cures)):
            return found
        return smallest_cure(hunks, cures)

    def _in_the_code(self, hunks: Sequence[Hunk]) -> list[Hunk]:
        return [hunk for hunk in hunks if not self.history.is_test(hunk.path)]

    def _met_in_the_merge(self, other_branch: str, merge: str) -> tuple[Hunk, ...]:
        """No undo passes if this branch brought the test along with the code, so those lines that fail stand in."""
        failing = filter(self.history.is_at_the_failure, self.history.undoing(other_branch, merge))
        return self._undo(other_branch, merge) or tuple(failing)[:1]

    def _name_the_merge(self, good: str, start: Start) -> None:
        """A commit that fails only with carried tests was green itself, if the test came from another branch."""
        own, head = replace(self, carried=False), self.case.head
        has_merges = any(len(self.history.parents(each)) > 1 for each in self.history.line(start.commit, head))
        if not (has_merges and self.book.once("commits", own.at(start.commit)).missing):
            return
        if not (met := own.find_start(good, head)).other_branch:
            return
        sides = {self.book.once("commits", own.at(side)).result: side for side in (met.before, met.other_branch)}
        if sides.keys() == {"passed", "other"}:
            tests = [
                hunk for hunk in self.history.undoing(sides["other"], met.commit) if self.history.is_test(hunk.path)
            ]
            self.name(met.commit)
            self.book.conclude(_MERGED, other_hunks=tuple(hunk for hunk in tests if hunk.path == tests[0].path))

    def _complete_the_undo(self, start: Start, hunks: tuple[Hunk, ...]) -> None:
        """Undoing part of an edit, such as a rename, may itself be what keeps the whole step red."""

        def is_green(more: Sequence[Hunk]) -> bool:
            whole = self.book.once("whole-step", replace(self.red, undone=(*hunks, *more), whole=True, after=()))
            return whole.result == "passed" and not whole.others_failed

        made = self.history.undoing(start.before, start.commit)
        rest = [hunk for hunk in self._in_the_code(made) if hunk not in hunks]
        has_room = len(rest) <= _MOST_HUNKS_ADDED and self.book.spent + 2 * len(rest) + PAIRS <= self.case.most_runs
        if not (rest and has_room and set(hunks) <= set(made) and is_green(rest)):
            return
        for hunk in list(rest):
            fewer = [other for other in rest if other != hunk]
            rest = fewer if is_green(fewer) else rest
        cure = replace(self.red, undone=(*hunks, *rest))
        self.book.ask(("confirm", cure, PAIRS))
        if (tally := self.book.tally(cure)).passed == PAIRS:
            finding = f"The whole step passes with {places_of(cure.undone)} undone."
            self.book.conclude(finding, hunks=cure.undone, without_cause=tally, whole_step_passed=True, partly=False)

    def _later_start(self, hunks: Sequence[Hunk], start: Start) -> Start | None:
        """The failure may have been mended and brought back by a commit that edited the same lines."""
        for editor in self.history.editors(hunks, start.commit)[:_MOST_EDITORS_TRIED]:
            if self.book.passes("commits", self.at(parent := self.history.parents(editor)[0])):
                return self.find_start(
                    parent, editor if self.book.fails("commits", self.at(editor)) else self.case.head
                )
        return None

    def _authors(self, start: Start, hunks: Sequence[Hunk]) -> Sequence[str]:
        """The commits that made these lines. One that only ends a stretch of skipped commits may not have."""
        if any(self._made(start.commit, hunk) for hunk in hunks):
            return [start.commit]
        return self.history.editors(hunks, start.good)

    def _made(self, commit: str, hunk: Hunk) -> bool:
        made = (each for parent in self.history.parents(commit)[:1] for each in self.history.undoing(parent, commit))
        return any(_overlap(each, hunk, reach=1) for each in made)

    def _prove_new_test(self, start: Start) -> None:
        """With the test taken away nothing can pass, so the whole step has to."""
        if not self._is_in_the_change(start.commit):
            self.book.conclude(
                verdict="undecided",
                obstacle="Here the test fails even in the old commit that added it, which is not your change's: "
                "it may never have passed, or this machine may lack something.",
            )
            return
        made = self.history.undoing(start.before, start.commit)
        # A test that takes its parameters from the code is added by an edit to the code.
        hunks = tuple(hunk for hunk in made if self.history.is_test(hunk.path)) or (
            smallest_cure(made, lambda some: self.book.once("hunks", replace(self.red, undone=some)).missing) or ()
        )
        self.book.conclude("The test has failed since that commit added or renamed it.", new_test=True, hunks=hunks)
        self.book.repeat(self.red, 2 * PAIRS)
        without = self.book.once("whole-step", replace(self.red, undone=hunks, whole=True, after=()))
        self.book.conclude(with_cause=self.book.tally(self.red))
        if without.missing and self.book.tally(self.red).failed >= 2 * PAIRS:
            is_green = not without.others_failed
            self.book.conclude(
                confirmed=True, attribution="this-change", whole_step_passed=is_green, partly=not is_green
            )
        else:
            self.book.conclude(obstacle="The step could not be run without that test: read that commit's edits.")


def _overlap(one: Hunk, other: Hunk, reach: int = 0) -> bool:
    return one.path == other.path and one.first <= other.last + reach and other.first <= one.last + reach
