"""A failure that another's cure also ended in the whole step. It needs no search, only confirming."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from tailplane.facts.proof import Proof
from tailplane.proof.confirming import PAIRS, confirm
from tailplane.proof.experiments import Case, Contradicted, Notebook, Outcome, Setup, Unanswered
from tailplane.proof.ladder import Plan

_CAUSE = (
    "verdict",
    "commit",
    "uncommitted",
    "subject",
    "place",
    "hunks",
    "by_other_commits",
    "other_hunks",
    "packages",
)


class Cure(NamedTuple):
    """A confirmed proof, and the setup with which its whole step passed."""

    fingerprint: str
    proof: Proof
    setup: Setup


def plan_shared(case: Case, cure: Cure, outcomes: Iterable[Outcome]) -> Plan | None:
    """None once the runs show that this failure needs a search of its own. It may be a flake that passed by chance."""
    red = Setup(case.head, whole=not case.can_select)
    cured = replace(cure.setup, whole=red.whole)
    # The whole step was run for the other failure. Where this one has no command of its own, its runs must be its own.
    book = Notebook([*outcomes, *([Outcome(cure.setup.key, "passed")] if case.can_select else [])])
    book.conclude(
        "The whole step passes without an earlier failure's cause, so this one needs no search of its own.",
        shared_with=cure.fingerprint,
    )
    try:
        # Runs that cannot end in a proof are asked for all at once, so that the budget refuses them unspent.
        times = PAIRS if case.may_flake and case.most_runs < 2 * PAIRS else 1
        book.ask(("reproduce", red, times), ("confirm", cured, times))
        if not (book.fails("reproduce", red) and book.passes("confirm", cured)):
            return None
        book.conclude(**{field: getattr(cure.proof, field) for field in _CAUSE})
        blame = cure.proof.attribution
        if blame in ("base-broken", "environment") and not (case.base and book.fails("control", red.at(case.base))):
            return None
        if not confirm(case, book, red, cured):
            return None
        book.conclude(attribution=blame)
    except Unanswered as lack:
        return Plan(lack.experiments, book.proof)
    except Contradicted:
        return None
    return Plan((), book.proof)
