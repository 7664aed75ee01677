"""Fits boosted trees and a logistic curve, in the forms that the ranking reads."""

from typing import Any, NamedTuple

import lightgbm
import numpy as np

from tailplane.logs.ranking.features import Features

DEPTH = 4
TREES = 120
SETTINGS = {
    "objective": "cross_entropy", "learning_rate": 0.1, "max_depth": DEPTH, "num_leaves": 2**DEPTH,
    "feature_fraction": 0.3, "min_data_in_leaf": 40, "lambda_l2": 5, "extra_trees": True, "max_bin": 63,
    "max_delta_step": 2, "use_missing": False, "deterministic": True, "force_col_wise": True, "num_threads": 1,
    "seed": 1, "verbose": -1,
}  # fmt: skip
# With few projects to learn from, what is plainly true of every log is imposed and not left to the data.
RISING = (
    "alarm", "headline", "failed_test", "exception", "assertion", "absent", "unable", "wrong", "crash", "refusal",
    "error", "fail", "location", "column", "annotated", "in_failed_step", "chance", "relative", "paragraph_alarm",
    "paragraph_best", "paragraph_share", "share_above", "share_below", "names_in", "demand", "diff",
    "rarity_of", "failure_list",
)  # fmt: skip
FALLING = (
    "lines_to_exit", "chars_to_exit", "steps_to_exit", "in_passed_step", "boilerplate", "progress", "success", "rank",
    "since_loud", "since_alarm", "since_failed_test", "since_headline", "since_exception", "since_likely", "folded",
    "until_loud", "until_alarm", "until_likely", "library_frame", "skip", "harmless", "template_count",
    "frame_depth", "earlier_",
)  # fmt: skip


class Sample(NamedTuple):
    """One log."""

    features: Features
    claim: np.ndarray
    weight: float


def fit_forest(samples: list[Sample]) -> dict[str, Any]:
    names = list(samples[0].features)
    random = np.random.default_rng(1)
    parts = [_thinned(sample, random) for sample in samples if sample.claim.any()]
    table, claim, weight = (np.concatenate(column) for column in zip(*parts, strict=True))
    direction = [name.startswith(RISING) - name.startswith(FALLING) for name in names]
    data = lightgbm.Dataset(table, claim, weight=weight)
    booster = lightgbm.train({**SETTINGS, "monotone_constraints": direction}, data, TREES)
    return {"features": names, "trees": [_complete(t["tree_structure"]) for t in booster.dump_model()["tree_info"]]}


def _thinned(sample: Sample, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Most lines are plainly no part of the failure, and a few of them can stand for the rest."""
    features, claim, weight = sample
    near = (features["lines_to_exit"] < 60) | (features["alarm"] >= 1) | (features["since_loud"] < 5)
    odds = np.where(near, min(1, 120 / near.sum()), min(1, 60 / len(claim)))
    odds[(claim > 0.2) | (np.convolve(claim == 1, np.ones(9))[4:-4] > 0)] = 1
    rows = np.flatnonzero(random.random(len(claim)) < odds)
    # A failure told in one line matters as much as one told in twenty.
    emphasis = 1 + claim[rows] * (4 / np.sqrt(claim.sum()) - 1)
    table = np.array([column[rows] for column in features.values()], np.float32).T
    return table, claim[rows], weight * emphasis / odds[rows]


def _complete(root: dict[str, Any]) -> list[list[float]]:
    """A tree's tests, thresholds and leaves, level by level. An early leaf is repeated down to the full depth."""
    tests, thresholds, level = [], [], [root]
    for _ in range(DEPTH):
        tests += [node.get("split_feature", 0) for node in level]
        thresholds += [float(f"{node.get('threshold', 0):.4g}") for node in level]
        level = [node.get(side, node) for node in level for side in ("left_child", "right_child")]
    return [tests, thresholds, [round(node["leaf_value"], 3) for node in level]]


def fit_logistic(trials: list[tuple[dict[str, float], bool, float]]) -> dict[str, float]:
    """Newton's method on (signs, was right, weight), with a light penalty on large weights."""
    signs = np.array([list(own.values()) for own, _, _ in trials])
    right, weight = np.array([trial[1:] for trial in trials], float).T
    fitted, penalty = np.zeros(signs.shape[1]), 0.1 * np.eye(signs.shape[1])
    for _ in range(25):
        chance = 1 / (1 + np.exp(-signs @ fitted))
        curvature = (signs.T * weight * chance * (1 - chance)) @ signs + penalty
        fitted += np.linalg.solve(curvature, signs.T @ (weight * (right - chance)) - penalty @ fitted)
    return dict(zip(trials[0][0], fitted.round(3).tolist(), strict=True))
