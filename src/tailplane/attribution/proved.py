"""Puts what experiments showed in place of what the first pass guessed from logs and the diff."""

from collections.abc import Mapping, Sequence

from tailplane.attribution.evidence import RERUN_THE_FLAKE
from tailplane.attribution.ordering import NOT_THE_CHANGE, led_by, urgency
from tailplane.facts.context import FirstPass
from tailplane.facts.diagnosis import Failure
from tailplane.facts.proof import Proof, places_of
from tailplane.logs.advice import suggest_fix

_WHOSE = {
    "base-broken": "The base has that cause too, and fails in the same way.",
    "environment": "The change did not choose that, and the base fails in the same way.",
    "flaky": "The base has the flake too.",
    "unknown": "The runs do not show whose change brought that.",
}


def with_proofs(first_pass: FirstPass, proofs: Mapping[str, Proof], base: str | None) -> FirstPass:
    """`first_pass` is as the logs gave it, and `proofs` are by fingerprint."""
    failures = _in_order([_with_proof(each, proofs, base) for each in first_pass.failures])
    revised, top = led_by(first_pass, failures, ()), failures[0]
    guessed = next(each for each in first_pass.failures if each.fingerprint == top.fingerprint)
    changes: dict[str, object] = {}
    if top.proof and top.proof.confirmed:
        changes["fix"] = _fix(top, top.proof)
        if top.proof.whole_step_passed:
            changes["candidates"] = ()
    elif top.attribution != guessed.attribution:
        changes["fix"] = suggest_fix(top)
    return revised.model_copy(update={"diagnosis": revised.diagnosis.model_copy(update=changes)})


def _in_order(failures: Sequence[Failure]) -> list[Failure]:
    """What may be the change's still comes first, and then proofs before guesses."""
    attributions = {each.fingerprint: each.attribution for each in failures}

    def rank(failure: Failure) -> tuple[bool, bool, int]:
        proof = failure.proof or Proof()
        # One that another's cure also ended goes with that one.
        attribution = attributions.get(proof.shared_with or "", failure.attribution)
        return attribution in NOT_THE_CHANGE, not proof.confirmed, urgency(attribution)

    return sorted(failures, key=rank)


def _with_proof(failure: Failure, proofs: Mapping[str, Proof], base: str | None) -> Failure:
    if (proof := proofs.get(failure.fingerprint)) is None:
        return failure
    update: dict[str, object] = {"proof": proof, "changed_lines": (), "more_changed_lines": 0}
    if proof.confirmed and proof.verdict == "order":
        # The test passes alone, so the logged way to run it would not fail.
        pairs = (run.command for run in proof.runs if run.step == "confirm" and run.result == "failed")
        update["reproduce"] = next(pairs, failure.reproduce)
    if proof.confirmed:
        because = tuple(filter(None, [_shown(proof), _WHOSE.get(proof.attribution)]))
        return failure.model_copy(update={**update, "attribution": proof.attribution, "because": because})
    if refutation := _refutation(failure, proof, base, proofs.get(proof.shared_with or "")):
        return failure.model_copy(update={**update, "attribution": "unknown", "because": (refutation,)})
    return failure.model_copy(update={"proof": proof})


def _refutation(failure: Failure, proof: Proof, base: str | None, shared: Proof | None) -> str | None:
    """The base is run only once the head has failed here, so its result stands against a guess."""
    if proof.verdict == "not-reproduced" and failure.attribution == "this-change":
        return " ".join([*failure.because[:1], "But here it passes with the change, so that alone is not the cause."])
    if shared and failure.attribution not in ("unknown", shared.attribution):
        return "The whole step passes without another failure's cause, which the first pass's guess does not fit."
    at_base = {run.result for run in proof.runs if run.step == "control" and run.commit == base}
    if at_base == {"passed"} and failure.attribution in ("base-broken", "environment"):
        return "The logs point away from the change, but here the base passes with the same dependencies."
    if at_base == {"failed"} and failure.attribution == "this-change":
        return "The diff points at the change, but here the base fails in the same way."
    return None


def _shown(proof: Proof) -> str:
    failed = f"{proof.with_cause.failed} of {proof.with_cause.total}"
    passed = f"{proof.without_cause.passed} of {proof.without_cause.total}"
    match proof.verdict:
        case "commit" if proof.new_test:
            return f"The test has never passed since {_author(proof)} added it: it failed {failed} runs."
        case "flaky":
            return f"The same tree both passes and fails: it failed {failed} runs."
        case "order":
            return f"It failed {failed} runs after {proof.polluter}, and passed {passed} alone."
        case "dependency":
            cure = "with " + " and ".join(f"{each.name} {each.good}" for each in proof.packages)
        case "clock":
            cure = "with the clock set back"
        case _:
            share = "partly from" if proof.by_other_commits else "from"
            origin = f", {share} {_author(proof)}," if proof.commit or proof.uncommitted else ""
            cure = f"with {places_of(proof.hunks)}{origin} undone"
    return f"It failed {failed} runs, and passed {passed} {cure}."


def _fix(failure: Failure, proof: Proof) -> str:
    match proof.verdict:
        case "commit" if proof.new_test:
            return "Check both the new test and the code that it tests: the runs cannot say which is wrong."
        case "commit" if proof.attribution == "base-broken":
            return f"Tell whoever owns {places_of(proof.hunks)} on the base branch, and rebase once it is mended."
        case "commit" if proof.is_in_doubt:
            return f"First find out whose failure it is: the edit at {places_of(proof.hunks)} may be old and innocent."
        case "dependency" if proof.is_in_doubt:
            names = " and ".join(each.name for each in proof.packages)
            return f"First find out whether your change moved {names}: a pin may only hide that."
        case "commit":
            # A linter's own remedy does not depend on whose lines they are.
            told = suggest_fix(failure) if failure.category == "lint" else ""
            return told or f"Mend or undo the edit at {places_of(proof.hunks)}."
        case "dependency":
            pins = " and ".join(f"{each.name} {each.good}" for each in proof.packages)
            return f"Require {pins}, or change the code so that it does not need that."
        case "order" if proof.hunks:
            return f"Mend or undo the edit at {places_of(proof.hunks)}, through which one test affects the other."
        case "order":
            return f"Make {proof.polluter} restore what it changes, or make the failing test set that up itself."
        case "clock":
            return "Give the test a fixed date, or renew whatever has expired."
        case _ if proof.attribution == "flaky":
            return RERUN_THE_FLAKE
    return "Find what makes the result depend on chance or timing. A rerun may pass, and would mend nothing."


def _author(proof: Proof) -> str:
    return f"commit {proof.commit[:7]}" if proof.commit else "the uncommitted work"
