"""Failures read from a piece of text, with no ranker."""

from pathlib import Path

import numpy as np

from tailplane.facts.diagnosis import Failure, Line
from tailplane.logs.failures import find_reported
from tailplane.logs.first_pass import rank_causes
from tailplane.logs.headline.model import shipped_headline_model
from tailplane.logs.headline.region import Region
from tailplane.logs.sightings.page import Page

FIXTURES = Path(__file__).parent.parent / "fixtures" / "logs"


def numbered(text: str) -> list[Line]:
    return [Line(n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip()]


def failures_in(text: str, command: str | None = None, best: str = "") -> list[Failure]:
    """The best lines are those that hold `best`."""
    lines = numbered(text)
    if not lines:
        return []
    region = Region(Page(lines), np.array([float(best in line.text) for line in lines]), command=command)
    model = shipped_headline_model()
    return [each.failure for each in find_reported(region, *rank_causes([region], model), model) if not each.is_aside]


def fixture(name: str) -> str:
    return (FIXTURES / f"{name}.log").read_text(encoding="utf-8")
