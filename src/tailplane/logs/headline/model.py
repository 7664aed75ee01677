"""Ranks the candidates, with the weights that benchmarks/fit_headline.py writes."""

import json
import math
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from tailplane.logs.headline.candidates import Candidate
from tailplane.logs.headline.signs import Signs

# Too few logs were labelled to earn a higher figure.
MOST_SURE = 0.97


class Scored(NamedTuple):
    candidate: Candidate
    signs: Signs
    score: float
    """Log odds against its rivals."""


class HeadlineModel(NamedTuple):
    ranking: Signs
    confidence: Signs
    """Logistic weights over `signs_of_certainty`."""

    def rank(self, described: Sequence[tuple[Candidate, Signs]]) -> list[Scored]:
        scored = (Scored(candidate, signs, _weighed(signs, self.ranking)) for candidate, signs in described)
        return sorted(scored, key=lambda each: -each.score)

    def chance_of(self, chosen: Scored, ranked: Sequence[Scored]) -> float:
        odds = _weighed(signs_of_certainty(chosen, ranked), self.confidence)
        return min(round(1 / (1 + math.exp(-odds)), 2), MOST_SURE)


@cache
def shipped_headline_model() -> HeadlineModel:
    return HeadlineModel(**json.loads(files("tailplane.logs.headline").joinpath("weights.json").read_bytes()))


def signs_of_certainty(chosen: Scored, ranked: Sequence[Scored]) -> Signs:
    odds = [math.exp(each.score - ranked[0].score) for each in ranked]
    own = sum(odd for odd, each in zip(odds, ranked, strict=True) if agree(chosen.candidate, each.candidate))
    # The cause may be none of them, which counts as a rival with a score of zero.
    share = min(max(own / (sum(odds) + math.exp(min(-ranked[0].score, 20))), 0.02), 0.98)
    return {
        "constant": 1.0,
        "share": math.log(share / (1 - share)),
        "score": min(max(chosen.score, -4.0), 6.0),
        "verdict": chosen.signs["verdict"],
        "says_little": max(chosen.signs[name] for name in ("says_nothing", "points_elsewhere", "outline", "calm")),
    }


def agree(chosen: Candidate, other: Candidate) -> bool:
    """Whether the other says nothing that the chosen one's headline lacks."""
    return other is chosen or other.first.shown[:80] in chosen.first.shown


def _weighed(signs: Signs, weights: Signs) -> float:
    return sum(weights[name] * value for name, value in signs.items())
