"""The line ranker: boosted trees, evaluated with numpy, whose weights benchmarks/accuracy/fit_ranking.py writes."""

import json
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tailplane.logs.ranking.features import Features, describe_again
from tailplane.logs.ranking.layout import Layout
from tailplane.logs.ranking.series import Column

_BATCH = 512


class Forest(NamedTuple):
    """Complete trees of one depth, a row each, with their nodes in breadth-first order."""

    names: list[str]
    tests: NDArray[np.intp]
    """The index of the feature that a node tests."""
    thresholds: NDArray[np.float32]
    leaves: NDArray[np.float32]

    @classmethod
    def of(cls, stored: dict[str, Any]) -> "Forest":
        tests, thresholds, leaves = zip(*stored["trees"], strict=True)
        return cls(stored["features"], np.array(tests), np.array(thresholds, np.float32), np.array(leaves, np.float32))

    def chance(self, features: Features) -> Column:
        table = np.array([features[name] for name in self.names], np.float32)
        odds = np.concatenate([self._log_odds(table[:, at : at + _BATCH]) for at in range(0, table.shape[1], _BATCH)])
        chance: Column = 1 / (1 + np.exp(-odds))
        return chance

    def _log_odds(self, table: NDArray[np.float32]) -> Column:
        above = table[self.tests] > self.thresholds[:, :, None]
        trees, width = self.leaves.shape
        leaf = np.zeros((trees, 1, table.shape[1]), np.uint8)
        turns: list[NDArray[np.bool_]] = []
        for depth in range(width.bit_length() - 1):
            # Each earlier turn halves the level's nodes until one is left; this beats a gather several times over.
            level = above[:, 2**depth - 1 : 2 ** (depth + 1) - 1]
            for turn in turns:
                left, right = np.split(level, 2, axis=1)
                level = left ^ ((left ^ right) & turn)
            turns.append(level)
            leaf = leaf + leaf + level
        values = self.leaves.take(leaf[:, 0] + np.arange(0, trees * width, width)[:, None])
        return np.asarray(values.sum(axis=0, dtype=np.float64))


class Model(NamedTuple):
    first: Forest
    second: Forest
    """Judges each line again, knowing what the first made of the others."""

    @classmethod
    def of(cls, stored: dict[str, Any]) -> "Model":
        return cls(Forest.of(stored["first"]), Forest.of(stored["second"]))

    def chance(self, layout: Layout, features: Features) -> Column:
        return self.second.chance(describe_again(layout, features, self.first.chance(features)))


@cache
def shipped_model() -> Model:
    return Model.of(json.loads(files("tailplane.logs.ranking").joinpath("weights.json").read_bytes()))
