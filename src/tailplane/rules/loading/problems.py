"""Faults in files that people write, each with its line."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from itertools import islice
from typing import NamedTuple

from tailplane.facts.errors import BadInput

Path = tuple[str | int, ...]
Fault = tuple[Path, str]

_SHOWN_CHARACTERS = 80
_SHOWN_CHOICES = 12
_COMPARED_CHOICES = 200


class Problem(NamedTuple):
    file: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


class Problems(BadInput):
    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems

    def sentences(self) -> list[str]:
        return [str(problem) for problem in self.problems]


def quoted(written: object) -> str:
    text = str(written)
    return f"`{text[:_SHOWN_CHARACTERS]}{'…' * (len(text) > _SHOWN_CHARACTERS)}`"


def nearest(written: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    compared = list(islice(choices, _COMPARED_CHOICES))
    return next(iter(get_close_matches(written[:_SHOWN_CHARACTERS].lower(), compared, 1, cutoff)), None)


def advice(written: str, choices: Iterable[str], otherwise: str = "remove it.") -> str:
    """The end of a sentence about a name that is not among the choices."""
    known = list(choices)
    if near := nearest(written, known):
        return f"did you mean `{near}`?"
    if 0 < len(known) <= _SHOWN_CHOICES:
        return f"use one of {', '.join(map(quoted, known))}."
    return otherwise
