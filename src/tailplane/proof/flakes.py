"""A failure that comes and goes: how often, and whether the change made it so."""

from math import comb, e

from tailplane.facts.proof import Tally
from tailplane.proof.commits import CodeSearch
from tailplane.proof.confirming import doubt_of_the_control
from tailplane.proof.experiments import Case, History, Notebook, Setup

_RUNS_AT_THE_HEAD = 10
_MOST_LUCK = 0.001
_MOST_LUCK_TO_EXCUSE = 0.01


def measure_flake(case: Case, history: History, book: Notebook, red: Setup) -> None:
    """`red` has both passed and failed."""
    book.expects_flakes = True
    book.conclude("The same tree both passes and fails.", verdict="flaky", confirmed=True, with_cause=book.tally(red))
    book.repeat(red, min(_RUNS_AT_THE_HEAD, len(book.seen(red)) + max(case.most_runs - book.spent, 0)))
    book.conclude(with_cause=book.tally(red))
    if not case.base or case.base == case.head:
        return
    base = red.at(case.base)
    if book.once("control", base).missing:
        book.conclude("The base has no such test.", attribution="this-change", new_test=True)
        return
    while True:
        here, there = book.tally(red), book.tally(base)
        book.conclude(with_cause=here, without_cause=there)
        if there.failed and there.passed:
            book.conclude("The base has the flake too.")
            if _luck(here, there) < _MOST_LUCK_TO_EXCUSE:
                book.conclude(obstacle="It fails far more often with the change, which may have made the flake worse.")
            elif doubt := doubt_of_the_control(case, book, base, is_flaky=True):
                book.conclude(obstacle=doubt)
            else:
                book.conclude(attribution="flaky")
            return
        if not there.failed and _luck(here, there) < _MOST_LUCK:
            book.conclude("The base does not have it.", attribution="this-change")
            if len(commits := history.line(case.base, case.head)) == 1:
                CodeSearch(case, history, book, red).name(commits[0], as_verdict=False)
            return
        if (left := case.most_runs - book.spent) <= 0 or there.total < len(book.seen(base)) / 2:
            break
        # A difference shows soonest when the head has 1/e of the runs.
        side = red if not there.failed and e * len(book.seen(red)) < here.total + there.total else base
        book.repeat(side, len(book.seen(side)) + min(2, left))
    if there.total:
        book.conclude(obstacle="Too few runs to say whether the change made it flaky: allow more runs.")


def _luck(head: Tally, base: Tally) -> float:
    """The chance that so many of the failures would be the head's, were both sides alike (Fisher's exact test)."""
    failed = head.failed + base.failed
    ways = sum(comb(head.total, n) * comb(base.total, failed - n) for n in range(head.failed, failed + 1))
    return ways / comb(head.total + base.total, failed)
