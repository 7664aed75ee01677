"""The fitted weights, which benchmarks/fit_ranking.py writes."""

import json
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from tailplane.logs.ranking.features import Features, describe_again
from tailplane.logs.ranking.forest import Forest
from tailplane.logs.ranking.layout import Layout
from tailplane.logs.ranking.series import Column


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
