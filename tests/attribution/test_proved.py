"""Where proved and unproved causes stand in one list."""

import pytest

from tailplane.attribution.proved import with_proofs
from tailplane.facts.context import FirstPass
from tailplane.facts.diagnosis import Failure
from tailplane.facts.proof import Hunk, Package, Proof, ProofEnded
from tailplane.logs.advice import diagnosis_of
from tests.support.proofs import first_pass_with

PACKAGES = (Package(name="chai", good="3", bad="4"),)
UPGRADE = Proof(verdict="dependency", confirmed=True, attribution="environment", packages=PACKAGES)


def listed(**proofs):
    guessed = [Failure(category="test", summary=name, fingerprint=name, attribution="this-change") for name in "abc"]
    first_pass = FirstPass(diagnosis=diagnosis_of(guessed[0]), failures=tuple(guessed))
    return [(each.fingerprint, each.attribution) for each in with_proofs(first_pass, proofs, None).failures]


def test_failures_that_one_cure_ended_follow_its_proof_and_lose_a_guess_that_it_contradicts():
    shared = Proof(shared_with="a")
    assert listed(a=UPGRADE, b=shared, c=shared) == [("a", "environment"), ("b", "unknown"), ("c", "unknown")]


def test_a_cause_that_may_be_the_changes_still_leads_one_that_is_proved_not_to_be():
    assert listed(a=UPGRADE) == [("b", "this-change"), ("c", "this-change"), ("a", "environment")]


def test_a_failure_that_is_not_reproduced_is_no_longer_put_down_to_the_change():
    assert ("a", "unknown") in listed(a=Proof(verdict="not-reproduced"))


def test_a_proof_that_does_not_clear_the_change_leads_the_guesses():
    assert listed(b=Proof(verdict="flaky", confirmed=True))[0] == ("b", "unknown")


@pytest.mark.parametrize("verdict", ["commit", "dependency"])
def test_no_repair_is_urged_while_something_else_must_be_checked_first(verdict):
    hunks = (Hunk(path="a.py", first=1, last=1),)
    sure = UPGRADE.model_copy(update={"verdict": verdict, "hunks": hunks, "whole_step_passed": True})
    doubted = sure.model_copy(update={"attribution": "unknown", "obstacle": "Check the edit to setup.sh first."})

    for proof, is_urged in ((sure, True), (doubted, False)):
        assert first_pass_with(proof).diagnosis.fix.startswith(("Mend", "Require")) is is_urged
        assert ProofEnded(fingerprint="f", proof=proof, undo_mends=verdict == "commit").can_be_mended is is_urged
