"""Prints the scores by set and by kind, and says which targets were missed."""

import statistics
from collections import Counter

from benchmarks.proof.scoring import Score

RIGHT_SHARE, MEDIAN_RUNS, BISECT_RATIO, MENDED_SHARE = 0.85, 20, 2, 0.8
MENDABLE = ("regression", "dependency", "dependency-edited", "dependency-chosen", "format")


def line_of(score: Score) -> str:
    parts = [f"{score.name:<46} plain: {score.plain_answer}{' (WRONG)' * (score.plain == 'wrong')}"]
    if score.grade:
        parts.append(f"proof: {score.grade} {score.reason}".strip())
    if score.runs is not None:
        parts.append(f"{score.runs} runs in {score.wall:.1f} s")
    if score.bisect_wall is not None:
        parts.append(f"bisect {score.bisect_wall:.1f} s")
    if score.patch:
        parts.append(f"patch: {score.patch}")
    return " · ".join(parts)


def median_runs(scores: list[Score]) -> float | None:
    runs = [score.runs for score in scores if score.runs is not None]
    return statistics.median(runs) if runs else None


def row_of(label: str, scores: list[Score]) -> str:
    plain, proved = Counter(one.plain for one in scores), Counter(one.grade for one in scores)
    row = f"{label:<18} {len(scores):>5} {plain['right']:>13} {plain['undecided']:>7} {plain['wrong']:>5}"
    if None in proved:
        return row
    right = f"{proved['right']} ({proved['right'] / len(scores):.0%})"
    return f"{row} {right:>14} {proved['undecided']:>9} {proved['wrong']:>5} {median_runs(scores) or '-':>11}"


def report_proofs(scores: list[Score]) -> list[str]:
    grades = Counter(score.grade for score in scores)
    missed = {
        f"{RIGHT_SHARE:.0%} decided and right": grades["right"] < RIGHT_SHARE * len(scores),
        "none wrong": grades["wrong"] > 0,
        f"a median of {MEDIAN_RUNS} runs": (median_runs(scores) or 0) > MEDIAN_RUNS,
    }
    # A proof that gives up early would flatter the times.
    if timed := [one for one in scores if one.bisect_wall and one.grade == "right"]:
        ours, theirs = sum(one.wall for one in timed), sum(one.bisect_wall for one in timed)
        ratios = [one.wall / one.bisect_wall for one in timed]
        print(
            f"{len(timed)} proved regressions: {ours:.0f} s, and git bisect run {theirs:.0f} s: "
            f"{ours / theirs:.1f} times (by case: median {statistics.median(ratios):.1f}, worst {max(ratios):.1f})"
        )
        missed[f"{BISECT_RATIO} times git bisect run"] = ours > BISECT_RATIO * theirs
    return [target for target, is_missed in missed.items() if is_missed]


def report_patches(scores: list[Score]) -> list[str]:
    mendable = [score.patch for score in scores if score.kind in MENDABLE]
    green, patches = mendable.count("green"), Counter(score.patch for score in scores)
    print(
        f"Green patches: {green} of {len(mendable)} regressions, dependency breaks and formatting failures. "
        f"Of all cases: {patches['green']} green, {patches['red']} red, {patches['unwanted']} where none is due."
    )
    missed = {
        f"{MENDED_SHARE:.0%} mended": green < MENDED_SHARE * len(mendable),
        "no red or unwanted patch": patches["red"] + patches["unwanted"] > 0,
    }
    return [target for target, is_missed in missed.items() if is_missed]


def report(title: str, scores: list[Score]) -> list[str]:
    """Print one set's figures, and return the targets that it missed."""
    proved = scores[0].grade is not None
    print(f"\n{title:<18} cases  plain: right unknown wrong" + "   proof: right undecided wrong median runs" * proved)
    for kind in dict.fromkeys(score.kind for score in scores):
        print(row_of(kind, [score for score in scores if score.kind == kind]))
    print(row_of("all", scores))
    for score in scores:
        if "wrong" in (score.plain, score.grade) or score.patch in ("red", "unwanted"):
            print(f"Wrong: {line_of(score)}")
    missed = report_proofs(scores) if proved else []
    missed += report_patches(scores) if scores[0].patch else []
    missed += [f"a diagnosis of {one.name}" for one in scores if one.plain_answer.startswith("no flight")]
    return [f"{target} ({title.lower()})" for target in missed]
