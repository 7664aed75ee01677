"""Fits the weights that choose the headline, and prints their scores on projects that the fit never saw.

Usage: python -m benchmarks.accuracy.fit_headline DATA [--write] [--misses] [--quick]
"""

import argparse
import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import numpy as np

from benchmarks.accuracy import fit_ranking, labelled_logs
from benchmarks.accuracy.boosting import fit_logistic
from benchmarks.accuracy.fit_ranking import FOLDS, fold_of
from benchmarks.accuracy.labelled_logs import cleaned, squash
from tailplane.facts.diagnosis import Diagnosis
from tailplane.logs import headline
from tailplane.logs.failures import summary_of
from tailplane.logs.first_pass import rank_causes
from tailplane.logs.headline.model import HeadlineModel, Scored, signs_of_certainty
from tailplane.logs.headline.signs import Signs
from tailplane.logs.ranking.model import Model, shipped_model
from tailplane.logs.ranking.pages import read_excerpt
from tailplane.logs.scan import Scan

SURE = 0.8
TARGETS = {
    "recent": {"headline": 0.92, "category": 0.9, "sure": 0.65, "right_when_sure": 0.95},
    "logchunks": {"headline": 0.85},
}
# These state no licence, so they are scored and calibrate the confidence, but the ranking is not fitted on them.
UNLICENSED = ("logsage", "docker")
# With so few logs, each weight is pulled towards a round guess.
GUESSES = {
    "verdict": 4, "failed_test": 1, "outline": 0.5, "loose_report": 1.5, "gate": 4, "ending": 2, "stops_the_build": 1,
    "exhausted": 1, "says_nothing": -2, "points_elsewhere": -1.5, "exit_status": -1.5, "states_error": 1,
    "outside_cause": 0.5, "goes_on": -1, "is_code": -1.5, "is_prose": 1, "names_something": 0.3, "chance": 0.8,
    "chance_of_a_verdict": -0.2, "in_another_step": -3, "annotated": 0.5, "lines_to_exit": -0.2, "after_exit": -2,
    "work_went_on": -0.3, "follows_an_error": -0.3, "indented": -0.3, "beside_a_verdict": 0, "before_an_ending": -2,
    "cue_headline": 0.5, "cue_exception": 0.5, "cue_failed_test": 0.3, "cue_assertion": 0.3, "cue_absent": 0.7,
    "cue_unable": 0.3, "cue_wrong": 0.5, "cue_demand": 0.3, "cue_crash": 0.5, "cue_refusal": 0.5, "cue_location": 0.5,
    "cue_tally": -1, "cue_aftermath": -1, "cue_boilerplate": -1.5, "cue_success": -1, "cue_skip": -0.5,
    "cue_progress": -1, "cue_warning": -0.5, "cue_frame": -1.5, "cue_excerpt": -0.5,
    "calm": -0.7, "last_words": 0.5, "repeated": -0.3, "housekeeping": -1.5,
}  # fmt: skip
PULL = 3.0
_STEPS, _STEP_SIZE = 400, 0.01


class Case(NamedTuple):
    label: dict
    scan: Scan
    blocks: list[bytes]
    candidates: list[Scored]
    passing: Scan | None

    @property
    def fold(self) -> int:
        return fold_of(self.label["project"])

    def is_right(self, said: str) -> bool:
        return any(squash(key) in squash(said[:240]) for key in self.label["headline"])


def load(folder: Path, line_rankers: Sequence[Model]) -> Iterator[Case]:
    """`folder` holds labels.jsonl and `SET/ID.log.gz`. Each log is read by the line ranker of its fold."""
    for label in map(json.loads, (folder / "labels.jsonl").read_text(encoding="utf-8").splitlines()):
        line_ranker, stem = line_rankers[fold_of(label["project"])], f"{label['set']}/{label['id']}"
        blocks, passing = cleaned(folder / f"{stem}.log.gz"), folder / f"{stem}.pass.log.gz"
        scan = Scan(read_excerpt(blocks), None, line_ranker)
        ranked, _ = rank_causes(scan.regions(blocks.copy), HeadlineModel(GUESSES, {}))
        passed = Scan(read_excerpt(cleaned(passing)), None, line_ranker) if passing.exists() else None
        yield Case(label, scan, blocks, ranked, passed)


def fit_ranking_weights(cases: Sequence[Case]) -> Signs:
    """Raises the chance that a candidate drawn by its odds is a right one."""
    names, guess = list(GUESSES), np.array(list(GUESSES.values()), float)
    sizes, samples = Counter(case.label["project"] for case in cases), []
    for case in cases:
        right = np.array([case.is_right(summary_of(each.candidate.first)) for each in case.candidates])
        if right.any() and case.label["set"] not in UNLICENSED:
            table = np.array([[each.signs[name] for name in names] for each in case.candidates])
            samples.append((table, right, sizes[case.label["project"]] ** -0.5))
    weights = guess.copy()
    for _ in range(_STEPS):
        slope = PULL * (guess - weights)
        for table, right, weight in samples:
            odds = np.exp((scores := table @ weights) - scores.max()) + 1e-300
            slope += weight * (odds * right / odds[right].sum() - odds / odds.sum()) @ table
        weights += _STEP_SIZE * slope
    return dict(zip(names, weights.round(3).tolist(), strict=True))


def fit(cases: Sequence[Case]) -> dict[int | None, HeadlineModel]:
    """For each fold, weights fitted without it; for None, weights fitted on everything."""
    rankings = {fold: fit_ranking_weights([c for c in cases if c.fold != fold]) for fold in (None, *range(FOLDS))}
    sizes, trials = Counter(case.label["project"] for case in cases), []
    for case in (case for case in cases if case.candidates):
        ranked = HeadlineModel(rankings[case.fold], {}).rank([each[:2] for each in case.candidates])
        right = case.is_right(summary_of(ranked[0].candidate.first))
        trials.append((case.fold, (signs_of_certainty(ranked[0], ranked), right, sizes[case.label["project"]] ** -0.5)))
    return {
        fold: HeadlineModel(ranking, fit_logistic([trial for own, trial in trials if own != fold]))
        for fold, ranking in rankings.items()
    }


def judge(case: Case, diagnosis: Diagnosis, model: HeadlineModel) -> dict[str, float]:
    right = case.is_right(diagnosis.root_cause)
    scores: dict[str, float] = {
        "headline": right,
        "with_candidates": right or any(case.is_right(rival.summary) for rival in diagnosis.candidates),
        "category": diagnosis.category in case.label["category"],
        "sure": diagnosis.confidence >= SURE,
        "confidence": diagnosis.confidence,
    }
    if scores["sure"]:
        scores["right_when_sure"] = right
    if case.passing:
        scores["false_alarm"] = bool(case.passing.first_pass(None, model).failures)
    return scores


def line_rankers(logs: Path) -> list[Model]:
    """Some of these logs' projects also taught the line ranker, so each fold gets one that did not see it."""
    stored = fit_ranking.fit(list(fit_ranking.prepare(list(labelled_logs.load(logs)))))
    return [Model.of(stored[fold]) for fold in range(FOLDS)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data, with causes/ and logs/")
    parser.add_argument("--write", action="store_true", help="replace the package's weights")
    parser.add_argument("--misses", action="store_true", help="list the logs whose headline or category is wrong")
    parser.add_argument("--quick", action="store_true", help="use the shipped line ranker, which flatters two sets")
    asked = parser.parse_args()
    rankers = [shipped_model()] * FOLDS if asked.quick else line_rankers(asked.data / "logs")
    cases = list(load(asked.data / "causes", rankers))
    models = fit(cases)
    if asked.write:
        (Path(headline.__file__).parent / "weights.json").write_text(
            json.dumps(models[None]._asdict(), indent=1) + "\n"
        )
    table: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for case in cases:
        diagnosis, dataset = case.scan.first_pass(case.blocks.copy, models[case.fold]).diagnosis, case.label["set"]
        scores = judge(case, diagnosis, models[case.fold])
        band = f"said {min(int(diagnosis.confidence * 10), 9) * 10 if diagnosis.confidence >= 0.7 else 0}% or more"
        for title in (dataset, band, *(["recent"] if dataset != "logchunks" else [])):
            for name, value in scores.items():
                table[title][name].append(value)
        if asked.misses and not (scores["headline"] and scores["category"]):
            wanted = case.label["category"] if scores["headline"] else case.label["headline"][:2]
            print(
                dataset, case.label["id"], diagnosis.category, diagnosis.confidence, diagnosis.root_cause[:150], wanted
            )
    for title, columns in sorted(table.items()):
        print(
            f"{title} ({len(columns['headline'])}):", ", ".join(f"{name} {mean(v):.3f}" for name, v in columns.items())
        )
    sys.exit(any(mean(table[title][name]) < least for title, own in TARGETS.items() for name, least in own.items()))


if __name__ == "__main__":
    main()
