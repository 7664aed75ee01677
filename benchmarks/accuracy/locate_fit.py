"""Fit the weights of `locate` to issues whose fixes are known, and score them on projects left out of the fit.

    python -m benchmarks.accuracy.locate_fit ISSUES.jsonl TREES [--saved FILE.npz]

A line of ISSUES has `text`, `files` and `sdist` (`name==version`). TREES has a git repository `name-version` for each.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tailplane.locate.cache import Cache
from tailplane.locate.objects import files_at
from tailplane.locate.ranking import READ_CLOSELY, penalties, read_closely
from tailplane.locate.signals import Signals
from tailplane.locate.ticket import read_ticket
from tailplane.locate.weights import FITTED

Array = NDArray[np.float64]
# Each weight is pulled towards a round guess, and stays positive.
GUESSES = {"words": 2.0, "link": 3.0, "path": 2.0, "quoted text": 1.5, "inner frame": 1.5, "imported": 0.3}
PULL = 8.0
LEAST = 0.1
TARGETS = {1: 0.70, 5: 0.93}


def candidates(row: dict, trees: Path, cache: Cache) -> Array:
    """A line for each file that is read closely: its signals, its penalty, and whether the fix changed it."""
    root = trees / row["sdist"].replace("==", "-")
    signals = Signals(root, files_at(root, "HEAD", ()), read_ticket(row["text"]), cache)
    best = list(read_closely(root, signals, READ_CLOSELY))
    fixed = np.array([file.path in row["files"] for file in signals.files])
    table = np.column_stack([*(signals.values[name] for name in FITTED), penalties(signals), fixed])[best]
    padding = np.zeros((READ_CLOSELY - len(best), table.shape[1]))
    padding[:, -2] = 100
    return np.vstack([table, padding])


def fit(cases: Array) -> Array:
    """Maximise the softmax probability of the fixed files."""
    cases = cases[cases[:, :, -1].any(axis=1)]
    signals, fixed = cases[:, :, :-2], cases[:, :, -1]
    guess = np.array([GUESSES.get(name, 1.0) for name in FITTED])
    weights = guess.copy()
    for _ in range(600):
        odds = np.exp(signals @ weights - cases[:, :, -2])
        error = odds / odds.sum(axis=1, keepdims=True) - odds * fixed / (odds * fixed).sum(axis=1, keepdims=True)
        slope = np.einsum("cf,cfs->s", error, signals) + PULL * (weights - guess)
        weights = (weights - 2 * slope / len(cases)).clip(min=LEAST)
    return weights


def ranks(cases: Array, weights: Array) -> Array:
    order = np.argsort(cases[:, :, -2] - cases[:, :, :-2] @ weights, axis=1, kind="stable")
    fixed = np.take_along_axis(cases[:, :, -1], order, axis=1)
    return np.where(fixed.any(axis=1), fixed.argmax(axis=1) + 1, np.inf)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("issues", type=Path)
    parser.add_argument("trees", type=Path)
    parser.add_argument("--saved", type=Path, help="keep the signals here, and reuse them")
    args = parser.parse_args()
    rows = [json.loads(line) for line in args.issues.read_text().splitlines()]
    if args.saved and args.saved.exists():
        cases = np.load(args.saved)["cases"]
    else:
        with tempfile.TemporaryDirectory() as folder:
            cases = np.array([candidates(row, args.trees, Cache(Path(folder))) for row in rows])
        if args.saved:
            np.savez(args.saved, cases=cases)
    projects = np.array([row["sdist"].partition("==")[0] for row in rows])
    held_out = np.concatenate([ranks(cases[projects == name], fit(cases[projects != name])) for name in set(projects)])
    weights = fit(cases)
    for label, found in (
        ("shipped", ranks(cases, np.array(list(FITTED.values())))),
        ("fitted", ranks(cases, weights)),
        ("project left out", held_out),
    ):
        print(label, {f"top{k}": round(float((found <= k).mean()), 3) for k in (1, 3, 5, 10, READ_CLOSELY)})
    print("FITTED =", json.dumps(dict(zip(FITTED, weights.round(2).tolist(), strict=True)), indent=4))
    sys.exit(any((held_out <= first).mean() < least for first, least in TARGETS.items()))


if __name__ == "__main__":
    main()
