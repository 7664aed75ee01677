"""The part of a log that is one failure's own report."""

from collections.abc import Sequence

from tailplane.facts.diagnosis import Failure, Line
from tailplane.logs.sightings.page import compiled

_REACH = 8
_PYTHON_FRAME = r'File "[^"]+", line \d+'
_PYTEST_FRAME = r"\S+\.pyx?:\d+: "
_FRAME_BELOW = r"at (?!(?:java|jdk|sun)\.|.*\bnode:)\S|--> |from \S+:\d+:in "
_NEXT_REPORT = r"_{3,} |={3,}|-{3,} |● |\d+\) |(?:error|warning)\b|FAIL"


def raising_frame(failure: Failure, window: Sequence[Line]) -> str:
    """Where the error was raised. Outer frames prove nothing, since every framework is among the callers."""
    at = _error_line(failure)
    texts = {line.n: line.text.strip() for line in window}
    if at is None or at not in texts:
        return failure.locations[0] if failure.locations else ""
    above, below = _run(texts, at, -1), _run(texts, at, 1)
    if compiled(r"E\s").match(texts[at]):
        # pytest's long style ends with the place and the exception's name; its short style leads with the place.
        frame = _first(rf"{_PYTEST_FRAME}(?!in )\w+$", below) or _first(rf"{_PYTEST_FRAME}in ", above)
    else:
        frame = _first(_PYTHON_FRAME, above) or _first(_FRAME_BELOW, below)
    return frame or (failure.locations[0] if failure.locations else "")


def report_text(failure: Failure) -> str:
    return "\n".join([failure.summary, *(each.quote for each in failure.evidence[:1]), failure.remedy or ""])


def _error_line(failure: Failure) -> int | None:
    return next((each.first for each in failure.evidence if each.source == "log"), None)


def _run(texts: dict[int, str], at: int, step: int) -> list[str]:
    lines = []
    for n in range(at + step, at + step * (_REACH + 1), step):
        if compiled(_NEXT_REPORT).match(text := texts.get(n, "")):
            break
        lines.append(text)
    return lines


def _first(pattern: str, lines: list[str]) -> str | None:
    return next(filter(compiled(pattern).match, lines), None)
