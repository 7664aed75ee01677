"""Ranks the candidates, with the weights that benchmarks/accuracy/fit_headline.py writes."""

import json
import math
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from tailplane.logs.headline.candidates import Candidate
from tailplane.logs.headline.region import Region
from tailplane.logs.headline.signs import Signs

# Too few logs were labelled to earn a higher figure.
MOST_SURE = 0.97
# The curve is fitted on logs that the readers were written for. Elsewhere, two even rivals must leave it unsure.
_MOST_ABOVE_SHARE = 0.15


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
        signs = signs_of_certainty(chosen, ranked)
        fitted, share = (1 / (1 + math.exp(-odds)) for odds in (_weighed(signs, self.confidence), signs["share"]))
        return round(min(fitted, share + _MOST_ABOVE_SHARE, MOST_SURE), 2)

    def chance_alone(self, chosen: Scored, in_its_step: Sequence[Scored]) -> float:
        """The chance of a secondary cause, judged as if the log held no other."""
        rivals = [each for each in in_its_step if each is chosen or not each.signs["verdict"]]
        best = max(each.signs["chance"] for each in rivals)

        def lifted(each: Scored) -> Signs:
            chance = 0.0 if each.signs["verdict"] else each.signs["chance"] - best
            return {**each.signs, "chance": chance, "chance_of_a_verdict": 0.0}

        ranked = self.rank([(each.candidate, lifted(each)) for each in rivals])
        return self.chance_of(next(each for each in ranked if each.candidate is chosen.candidate), ranked)


@cache
def shipped_headline_model() -> HeadlineModel:
    return HeadlineModel(**json.loads(files("tailplane.logs.headline").joinpath("weights.json").read_bytes()))


def signs_of_certainty(chosen: Scored, ranked: Sequence[Scored]) -> Signs:
    ranked = [
        each
        for each in ranked
        if not _fail_apart(chosen.candidate.region, each.candidate.region)
        and not _is_a_cause_beside(chosen.candidate, each.candidate)
    ]
    odds = [math.exp(each.score - ranked[0].score) for each in ranked]
    own = sum(odd for odd, each in zip(odds, ranked, strict=True) if agree(chosen.candidate, each.candidate))
    # The cause may be none of them, which counts as a rival with a score of zero.
    share = min(max(own / (sum(odds) + math.exp(min(-ranked[0].score, 20))), 0.02), 0.98)
    # An error's close rivals often tell of the same error. A line that reports no trouble gets no such credit.
    return {"reports_trouble": 1.0 - chosen.signs["calm"], "share": math.log(share / (1 - share))}


def agree(chosen: Candidate, other: Candidate) -> bool:
    """Whether the other says nothing that the chosen one's headline lacks."""
    return other is chosen or other.first.shown[:80] in chosen.first.shown


def _fail_apart(one: Region, other: Region) -> bool:
    """Whether these are two steps that each exited with an error, so that their causes are not rivals."""
    return one is not other and bool(one.exits and other.exits)


def _is_a_cause_beside(chosen: Candidate, other: Candidate) -> bool:
    """Whether the chosen one is a failed test and the other another tool's verdict, which leaves the test failed."""
    own, theirs = chosen.first, other.first
    return bool(own.is_full and own.test and theirs.firm and theirs.tool != own.tool)


def _weighed(signs: Signs, weights: Signs) -> float:
    return sum(weights[name] * value for name, value in signs.items())
