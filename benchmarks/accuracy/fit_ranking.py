"""Fits the weights that rank a log's lines, and prints their scores on projects that the fit never saw.

Usage: python -m benchmarks.accuracy.fit_ranking DATA [--write] [--seed N]
"""

import argparse
import json
import sys
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import numpy as np

from benchmarks.accuracy.boosting import SETTINGS, Sample, fit_forest
from benchmarks.accuracy.labelled_logs import Case, labelled_rows, load, score
from tailplane.logs import ranking
from tailplane.logs.ranking.cues import find_cues
from tailplane.logs.ranking.features import Features, describe, describe_again
from tailplane.logs.ranking.layout import Layout, lay_out
from tailplane.logs.ranking.model import Forest, Model
from tailplane.logs.ranking.pages import Excerpt, read_excerpt
from tailplane.logs.scan import Scan

FOLDS = 5
TARGETS = {
    "logchunks": {"recall": 0.93, "cites_label": 0.88},
    "cidiff": {"recall": 0.96, "cites_label": 0.93},
    "logdx": {"recall": 0.93, "cites_label": 0.93},
}


class Example(NamedTuple):
    case: Case
    fold: int
    weight: float
    excerpt: Excerpt
    layout: Layout
    features: Features
    claim: np.ndarray


def fold_of(project: str) -> int:
    return zlib.crc32(project.lower().encode()) % FOLDS


def prepare(cases: list[Case]) -> Iterator[Example]:
    sizes = Counter(case.project for case in cases)
    for case in cases:
        excerpt = read_excerpt(case.blocks)
        layout = lay_out(excerpt)
        features = describe(layout, find_cues([line.text for line in layout.lines]))
        fold = fold_of(case.project)
        # One project's logs are much alike, so together they count for less than their number.
        weight = sizes[case.project] ** -0.5
        yield Example(case, fold, weight, excerpt, layout, features, labelled_rows(case, layout.lines))


def fit_first(examples: list[Example], without: frozenset[int]) -> dict[str, Any]:
    return fit_forest([Sample(e.features, e.claim, e.weight) for e in examples if e.fold not in without])


def fit_second(examples: list[Example], firsts: dict[frozenset[int], Any], without: frozenset[int]) -> dict[str, Any]:
    """Learns from first estimates made on unseen projects, as they will be in use."""
    forests = {fold: Forest.of(firsts[without | {fold}]) for fold in range(FOLDS)}
    return fit_forest(
        [
            Sample(describe_again(e.layout, e.features, forests[e.fold].chance(e.features)), e.claim, e.weight)
            for e in examples
            if e.fold not in without
        ]
    )


def fit(examples: list[Example]) -> dict[int | None, dict[str, Any]]:
    """For each fold, weights fitted without it; for None, weights fitted on everything."""
    left_out = {None: frozenset[int](), **{fold: frozenset({fold}) for fold in range(FOLDS)}}
    pairs = {one | other for one in left_out.values() for other in left_out.values()}
    firsts = {without: fit_first(examples, without) for without in pairs}
    return {
        fold: {"first": firsts[without], "second": fit_second(examples, firsts, without)}
        for fold, without in left_out.items()
    }


def mean_scores(examples: list[Example], stored: dict[int | None, dict[str, Any]]) -> dict[str, dict[str, float]]:
    models = {fold: Model.of(weights) for fold, weights in stored.items()}
    table: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for case, fold, _, excerpt, *_ in examples:
        runs = {case.dataset: None} | ({f"{case.dataset} with baseline": case.passing} if case.passing else {})
        for title, baseline in runs.items():
            for name, value in score(case, Scan(excerpt, baseline, models[fold])).items():
                table[title][name].append(value)
        if case.passing:
            failures = Scan(read_excerpt(case.passing), None, models[fold]).first_pass().failures
            table["passing logs"]["no_failure"].append(not failures)
    return {title: {name: mean(values) for name, values in columns.items()} for title, columns in table.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of labelled logs")
    parser.add_argument("--write", action="store_true", help="replace the package's weights")
    parser.add_argument("--seed", type=int, default=SETTINGS["seed"], help="another shows how much of a score is luck")
    arguments = parser.parse_args()
    SETTINGS["seed"] = arguments.seed
    examples = list(prepare(list(load(arguments.data))))
    stored = fit(examples)
    if arguments.write:
        weights = json.dumps(stored[None], separators=(",", ":"))
        (Path(ranking.__file__).parent / "weights.json").write_text(weights + "\n")
    scores = mean_scores(examples, stored)
    for title, columns in scores.items():
        print(f"{title}:", ", ".join(f"{name} {value:.4f}" for name, value in columns.items()))
    sys.exit(any(scores[title][name] < least for title, targets in TARGETS.items() for name, least in targets.items()))


if __name__ == "__main__":
    main()
