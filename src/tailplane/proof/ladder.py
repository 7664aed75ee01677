"""The ladder of experiments, top to bottom. It is replayed over the runs so far until it needs one more."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from tailplane.facts.proof import Package, Proof
from tailplane.proof.commits import CodeSearch
from tailplane.proof.confirming import (
    PAIRS,
    check_the_other_tests,
    confirm,
    doubt_of_the_base,
    doubt_of_the_control,
    smallest_cure,
)
from tailplane.proof.experiments import (
    Case,
    Contradicted,
    Experiment,
    History,
    Notebook,
    Outcome,
    Pin,
    Setup,
    Unanswered,
)
from tailplane.proof.flakes import measure_flake

# Before "it passes alone" or "it always fails" is believed.
_REPEATS = 10
# Before "not reproduced". A flake that fails one run in five is then missed once in 100.
_MOST_TRIES = 18
_WHOLE_TRIES = 3
_EDITS_CI = "The change edits the CI configuration, which these runs do not follow: check that edit first."
_FAILS_EVERYWHERE = "Here it fails at every commit tried, so look outside the code: at tools, variables and data."


class Plan(NamedTuple):
    experiments: tuple[Experiment, ...]
    """The next ones, which do not depend on each other. With none, the proof is final."""
    proof: Proof
    """What is established so far, without its `runs`."""


def plan(case: Case, history: History, outcomes: Iterable[Outcome]) -> Plan:
    book = Notebook(outcomes)
    try:
        _Ladder(case, history, book, Setup(case.head, whole=not case.can_select)).climb()
    except Unanswered as lack:
        return Plan(lack.experiments, book.proof)
    return Plan((), book.proof)


@dataclass
class _Ladder:
    case: Case
    history: History
    book: Notebook
    red: Setup
    """The smallest setup that is known to fail."""

    def climb(self) -> None:
        try:
            if self._reproduce():
                self._find_cause()
                if not self.book.proof.confirmed and self.case.may_flake:
                    self._look_for_a_flake()
        except Contradicted as contradiction:
            self._explain(contradiction.setup)
        check_the_other_tests(self.case, self.book, self.red)

    def _look_for_a_flake(self) -> None:
        """A flake imitates any dead end, and one lucky pass is enough to send a search astray."""
        for lucky in self.book.passed_once()[-2:]:
            self.book.repeat(lucky, 3)
        self.book.repeat(self.red, _REPEATS)

    def _reproduce(self) -> bool:
        book, alone, whole = self.book, self.red, replace(self.red, whole=True)
        for pins in dict.fromkeys([(), tuple(_pin(each, each.bad) for each in self.case.unlike_the_log)]):
            for setup in (replace(alone, pins=pins), replace(whole, pins=pins)):
                if book.fails("reproduce", setup):
                    self.red = setup
                    versions = ", with the log's versions of the packages" if pins else ""
                    book.conclude(f"It fails here too{versions}.", with_cause=book.tally(setup))
                    return True
        if not (passing := [setup for setup in (alone, whole) if book.passes("reproduce", setup)]):
            book.conclude(obstacle="Here the step neither passes nor fails as it did in the log.")
            return False
        if self.case.may_flake:
            book.repeat(passing[0], min(_MOST_TRIES, self.case.most_runs // 2))
            book.repeat(passing[-1], _WHOLE_TRIES)
        book.conclude("It passes here.", verdict="not-reproduced", with_cause=book.tally(passing[0]))
        book.conclude(unlike_the_log=self.case.unlike_the_log)
        return False

    def _find_cause(self) -> None:
        case, book = self.case, self.book
        alone = replace(self.red, whole=False)
        if self.red.whole and case.can_select and book.passes("reproduce", alone) and self._prove_order(alone):
            return
        search = CodeSearch(case, self.history, book, self.red)
        if not case.base or case.base == case.head:
            if not self._prove_surroundings():
                self._search_before(search, case.head)
            return
        control = book.once("control", self.red.at(case.base))
        if control.missing:
            # A test that is simply wrong fails at the base too, so carried tests count only where they pass there.
            search.carried = book.passes("control", replace(self.red, commit=case.base, carried=True))
        if control.result == "passed" or search.carried:
            book.conclude("It passes at the base, with the same dependencies.")
            search.prove(case.base, case.head)
        elif control.result == "failed":
            book.conclude("Here it fails at the base too.")
            if not self._prove_surroundings():
                self._search_before(search, case.base)
        elif not self._prove_surroundings():
            search.prove(case.base, case.head)

    def _search_before(self, search: CodeSearch, failing: str) -> None:
        """The base may fail for a reason of this machine's, so the change is cleared only by a cure for the head."""
        if self.case.edits_ci:
            self.book.conclude(obstacle=_EDITS_CI)
        elif span := search.find_earlier_pass(failing):
            search.prove(*span)
        else:
            is_a_base = failing != self.case.head
            doubt = is_a_base and doubt_of_the_base(self.case, self.history, self.book, self.red.at(failing))
            self.book.conclude(obstacle=doubt or _FAILS_EVERYWHERE)

    def _prove_surroundings(self) -> bool:
        return self._prove_packages() or self._prove_clock()

    def _prove_packages(self) -> bool:
        book, red = self.book, self.red

        def with_good(packages: Sequence[Package]) -> Setup:
            pins = {pin[:2]: pin for pin in (*red.pins, *(_pin(each, each.good) for each in packages))}
            return replace(red, pins=tuple(pins.values()))

        named = {(each.ecosystem, each.name) for each in self.case.packages}
        ours = [each for each in self.case.unlike_the_log if red.pins and (each.ecosystem, each.name) not in named]
        if not (
            guilty := smallest_cure([*self.case.packages, *ours], lambda some: book.passes("packages", with_good(some)))
        ):
            return False
        names = " and ".join(f"{each.name} {each.good}" for each in guilty)
        book.conclude(f"It passes with {names}.", verdict="dependency", packages=guilty)
        if not confirm(self.case, book, red, with_good(guilty)):
            return True
        if chosen := next(filter(None, map(self.history.chooser, guilty)), None):
            CodeSearch(self.case, self.history, book, red).name(chosen[0], as_verdict=False)
            book.conclude(attribution="this-change", hunks=tuple(chosen[1]))
        elif other := next(filter(self.history.chooser, self.case.packages), None):
            book.conclude(obstacle=f"The change moves {other.name}, which may have brought that version: check it.")
        elif added := next((each for each in self.case.added if any(map(each.may_bring, guilty))), None):
            book.conclude(obstacle=f"The change adds {added.name}, which may have brought that version: check it.")
        elif doubt := self.history.doubt_of_packages():
            book.conclude(obstacle=doubt)
        else:
            self._clear_the_change()
        return True

    def _prove_clock(self) -> bool:
        earlier = replace(self.red, earlier_clock=True)
        if not (self.case.can_set_clock and self.book.passes("clock", earlier)):
            return False
        self.book.conclude("It passes with the clock set back.", verdict="clock")
        if confirm(self.case, self.book, self.red, earlier):
            self._clear_the_change()
        return True

    def _clear_the_change(self) -> None:
        """Only where the base fails too. Otherwise the change may be what met the new package or date."""
        base = self.case.base
        if not (base and self.book.fails("control", self.red.at(base))):
            return
        if doubt := doubt_of_the_control(self.case, self.book, self.red.at(base)):
            self.book.conclude(obstacle=doubt)
        else:
            self.book.conclude(attribution="environment")

    def _prove_order(self, alone: Setup) -> bool:
        book, whole = self.book, self.red
        book.repeat(alone, PAIRS)
        book.conclude("It passes alone, and fails in the whole step.")
        suspects = book.seen(whole)[0].ran_before
        while len(suspects) > 1:
            first, second = suspects[: len(suspects) // 2], suspects[len(suspects) // 2 :]
            suspects = second if book.fails("order", replace(alone, after=second)) else first
        pair = replace(alone, after=suspects)
        if not suspects or not book.fails("order", pair):
            book.repeat(alone, _REPEATS)
            book.ask(("repeat", whole, 2))
            return False
        book.conclude(f"It fails after {suspects[0]}.", verdict="order", polluter=suspects[0])
        for times in range(1, PAIRS + 1):
            book.ask(("confirm", pair, times), ("confirm", alone, PAIRS + times))
        failing, passing = book.tally(pair), book.tally(alone)
        book.conclude(with_cause=failing, without_cause=passing)
        if failing.failed == PAIRS and passing.passed == _REPEATS:
            book.conclude(confirmed=True)
            self._find_the_orders_commit(pair, whole)
        return True

    def _find_the_orders_commit(self, pair: Setup, whole: Setup) -> None:
        case, book = self.case, self.book
        if not case.base or case.base == case.head:
            return
        # The pair may be old, and the change only have put one before the other.
        for red in (pair, whole):
            control = book.once("control", red.at(case.base))
            if control.result == "passed" or control.missing:
                search = CodeSearch(case, self.history, book, red)
                book.conclude(attribution="this-change")
                search.name((start := search.find_start(case.base, case.head)).commit, as_verdict=False)
                if red is pair and control.result == "passed":
                    search.find_the_shared_state(start)
                return
            if control.result == "other":
                return
        if doubt := (_EDITS_CI if case.edits_ci else doubt_of_the_base(case, self.history, book, pair.at(case.base))):
            book.conclude(obstacle=doubt)
        else:
            book.conclude("The whole step fails in the same way at the base.", attribution="base-broken")

    def _explain(self, setup: Setup) -> None:
        """A setup both passed and failed, so nothing that was concluded from single runs stands."""
        book = self.book
        book.proof, book.expects_flakes = Proof(), True
        as_it_stands = setup.commit == self.case.head and not (setup.undone or setup.earlier_clock)
        flaky = setup if as_it_stands and setup.pins == self.red.pins else self.red
        while not (tally := book.tally(flaky)).passed and len(book.seen(flaky)) < 2 * _REPEATS:
            book.conclude(with_cause=tally)
            book.repeat(flaky, len(book.seen(flaky)) + 2)
        if tally.passed and tally.failed:
            measure_flake(self.case, self.history, book, flaky)
        else:
            book.conclude(
                with_cause=tally, obstacle="It fails every time at the head, but comes and goes on other trees."
            )


def _pin(package: Package, version: str | None) -> Pin:
    return Pin(package.ecosystem, package.name, version)
