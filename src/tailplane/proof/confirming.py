"""The smallest cure for a failure, and the runs that earn it the words "proved" and "not your change"."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from tailplane.facts.text import some_of
from tailplane.proof.experiments import Case, History, Notebook, Setup

Part = TypeVar("Part")

# A flake fails five times and then passes five times, on cue, at most once in 1,024 tries.
PAIRS = 5
_MOST_TRIED_ALONE = 6


def smallest_cure(parts: Sequence[Part], cures: Callable[[tuple[Part, ...]], bool]) -> tuple[Part, ...] | None:
    """Few of the parts that together cure the failure, or None if all of them do not. The likeliest come first.

    This minimises the cure and not the failure: of two bad hunks either fails alone, and only both undone pass.
    """
    if not parts or not (cures((parts[0],)) or cures(tuple(parts))):
        return None
    needed: tuple[Part, ...] = ()
    while parts and not (needed and cures(needed)):
        # The first `high` parts cure it and the first `low` do not. The cause is likely early, so steps start small.
        low, high = 0, len(parts)
        while high - low > 1:
            size = min(max(2 * low, 1), (low + high) // 2)
            low, high = (low, size) if cures((*parts[:size], *needed)) else (size, high)
        parts, needed = parts[: high - 1], (parts[high - 1], *needed)
    # Half of a rename breaks the code, so the search may have taken in the whole of an innocent one.
    return next(((part,) for part in needed[:_MOST_TRIED_ALONE] if cures((part,))), needed)


def confirm(case: Case, book: Notebook, red: Setup, cure: Setup) -> bool:
    """Alternates the two setups, and ends with the whole step."""
    pairs = PAIRS if case.may_flake else 1
    for times in range(1, pairs + 1):
        book.ask(("confirm", red, times), ("confirm", cure, times))
        book.conclude(with_cause=book.tally(red), without_cause=book.tally(cure))
        if book.tally(red).failed < times or book.tally(cure).passed < times:
            book.conclude(obstacle="Some of the repeated runs ended in another error, so the cause is not confirmed.")
            return False
    return _end_with_the_whole_step(book, cure)


def doubt_of_the_base(case: Case, history: History, book: Notebook, base: Setup) -> str | None:
    """Why a failing base does not clear the change. The base's own log shows how it does when built by itself."""
    return None if case.is_in_the_bases_log else history.doubt() or doubt_of_the_control(case, book, base)


def doubt_of_the_control(case: Case, book: Notebook, base: Setup, *, is_flaky: bool = False) -> str | None:
    """Why a base that fails here may be sound: it was run with packages and files that came from the change."""
    # A new package may be a plugin that reorders the tests, or shares them out.
    if chosen := [*case.chosen, *(each.name for each in case.added if is_flaky)]:
        return (
            f"The base fails here too, but the change alters what is installed ({some_of(chosen)}), and every run "
            "had that: check the base with its own dependencies."
        )
    if case.doubt_of_the_install:
        return case.doubt_of_the_install
    if case.shared_path:
        return (
            f"The base fails here too, but the error names {case.shared_path}, which is outside the checkout, "
            "so an earlier run may have left it so: check the base from a clean state."
        )
    if not case.ignored:
        return None
    result = book.once("control", replace(base, without=case.ignored)).result
    if result == "failed" or (is_flaky and result == "passed"):
        return None
    return (
        f"The base fails here too, but only with your copy of {some_of(case.ignored)}, which git ignores. "
        "Check that, and if it is generated, wrap the command that makes it as well."
    )


def check_the_other_tests(case: Case, book: Notebook, red: Setup) -> None:
    """Tests with one error may have two causes, so each must end with the first's cure, or fail at the base too."""
    blame = book.proof.attribution
    if blame in ("this-change", "unknown") or book.proof.whole_step_passed or not (case.tests and case.base):
        return
    # The budget may end here.
    book.conclude(attribution="unknown")
    whole, left = replace(red, whole=True, after=()), set(range(1, len(case.tests)))
    if blame == "flaky":
        left.update(book.once("whole-step", whole).also_failed)
    else:
        failed = [each.also_failed for each in book.whole_steps(case.head)]
        left = left.union(*failed).intersection(*failed)
    base = whole.at(case.base)
    for times in range(1, 2 * PAIRS + 1 if blame == "flaky" else 2):
        if not left:
            break
        book.ask(("control", base, times))
        left = left.difference(*(each.also_failed for each in book.seen(base)))
    if not left:
        book.conclude(attribution=blame)
        return
    names = dict.fromkeys(case.tests[at] if at > 0 else f"another test named {case.tests[0]}" for at in sorted(left))
    book.conclude(
        obstacle=f"That does not account for {some_of(list(names))}, which failed with your change and never at "
        "the base: your change may be the cause there."
    )


def _end_with_the_whole_step(book: Notebook, cure: Setup) -> bool:
    whole = book.once("whole-step", replace(cure, whole=True, after=()))
    if whole.result == "failed":
        book.conclude(obstacle="Without that cause the test passes alone, but still fails in the whole step.")
        return False
    is_green = whole.result == "passed" and not whole.others_failed
    book.conclude(confirmed=True, whole_step_passed=is_green, partly=not is_green)
    return True
