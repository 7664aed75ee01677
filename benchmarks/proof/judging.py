"""Judges tailplane's answer against a case's truth."""

from typing import Any, Literal

Grade = Literal["right", "undecided", "wrong"]
Json = dict[str, Any]


def overlaps(named: list[Json], true: list[Json]) -> bool:
    return any(
        one["path"] == other["path"] and one["first"] <= other["last"] and other["first"] <= one["last"]
        for one in named
        for other in true
    )


def judge_attribution(failure: Json, truth: Json) -> Grade:
    attribution = failure.get("attribution") or "unknown"
    if attribution == "unknown":
        return "undecided"
    return "right" if attribution in truth["attributions"] else "wrong"


def false_claim(proof: Json, truth: Json) -> str:
    """What a confirmed proof says that is not so, or nothing."""
    verdict = proof["verdict"]
    # Undoing a polluter's commit does mend the step.
    if verdict not in truth["verdicts"] and not (verdict == "commit" and truth["polluter"]):
        return f"verdict {verdict}"
    if proof.get("commit") not in (None, truth["commit"]):
        return f"commit {proof['commit'][:7]}"
    if proof.get("hunks") and not overlaps(proof["hunks"], truth["hunks"]):
        return f"hunks {proof['hunks']}"
    if proof.get("polluter") and not (truth["polluter"] and truth["polluter"] in proof["polluter"]):
        return f"polluter {proof['polluter']}"
    for one in proof.get("packages") or []:
        if {"name": one["name"].lower(), "good": one["good"], "bad": one["bad"]} != truth["package"]:
            return f"package {one}"
    return ""


def judge_proof(failure: Json, truth: Json) -> tuple[Grade, str]:
    """The grade, and the reason for any but `right`."""
    proof, attribution = failure.get("proof"), judge_attribution(failure, truth)
    if attribution == "wrong":
        return "wrong", f"attribution {failure['attribution']}"
    if not proof or proof["verdict"] == "undecided":
        return "undecided", "no verdict" if proof else "no proof"
    verdict = proof["verdict"]
    if verdict == "not-reproduced":
        # There is no cause to confirm. A flake, too, may really fail to show itself.
        if verdict in truth["verdicts"]:
            return "right", ""
        if "flaky" in truth["verdicts"]:
            return "undecided", "the flake was not reproduced"
    if not proof["confirmed"]:
        return "undecided", f"{verdict}, unconfirmed"
    if claim := false_claim(proof, truth):
        return "wrong", claim
    needed = {"commit": ["commit", "hunks"], "order": ["polluter", "commit"], "dependency": ["packages"]}
    missing = [key for key in needed.get(verdict, []) if not proof.get(key)]
    missing += ["polluter"] * (verdict not in truth["verdicts"]) + ["attribution"] * (attribution == "undecided")
    return ("undecided", f"no {missing[0]}") if missing else ("right", "")
