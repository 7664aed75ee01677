"""Failures read from a piece of text, with no ranker."""

from pathlib import Path

from tailplane.facts.diagnosis import Failure, Line
from tailplane.logs.failures import find_reported

FIXTURES = Path(__file__).parent.parent / "fixtures" / "logs"


def numbered(text: str) -> list[Line]:
    return [Line(n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip()]


def failures_in(text: str, command: str | None = None, best: str = "") -> list[Failure]:
    """The best lines are those that hold `best`."""
    lines = numbered(text)
    best_lines = [line for line in lines if best in line.text]
    return [each.failure for each in find_reported(lines, best_lines, None, command) if not each.is_aside]


def fixture(name: str) -> str:
    return (FIXTURES / f"{name}.log").read_text(encoding="utf-8")
