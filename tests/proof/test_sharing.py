"""A failure that another's cure also ended."""

import pytest

from tailplane.facts.proof import Proof
from tailplane.proof.experiments import Case, Setup
from tailplane.proof.sharing import Cure, plan_shared


@pytest.mark.parametrize(("runs_left", "fits"), [(9, False), (10, True)])
def test_confirming_starts_only_if_the_budget_can_finish_it(runs_left, fits):
    cure = Cure("f", Proof(verdict="clock", confirmed=True), Setup("head", whole=True, earlier_clock=True))
    planned = plan_shared(Case("head", "base", most_runs=runs_left), cure, [])
    assert (len(planned.experiments) <= runs_left) == fits
