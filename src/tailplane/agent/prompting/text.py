"""Measuring, cutting and fencing the text that goes to a model."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable
from importlib.resources import files
from itertools import takewhile
from string import Template
from typing import Any, TypeVar

from pydantic import ValidationError

from tailplane.facts.diagnosis import Line
from tailplane.facts.loop import ToolCalled
from tailplane.facts.text import clip, some_of

Row = TypeVar("Row")

LONGEST_LINE = 500
# Logs run from two to five characters a token, so counting pieces is far closer than dividing the length.
_TOKEN = re.compile(r"[A-Z]?[a-z]{1,7}|[A-Z]{1,3}|[0-9]{1,3}|([!-~])\1{2,15}|[!-/:-@\[-`{-~]{1,2}| {2,16}|[^ ]")


def template(name: str, **values: object) -> str:
    source = files("tailplane.agent").joinpath("prompts", f"{name}.md").read_text(encoding="utf-8")
    return Template(source).substitute(values).strip()


def estimate_tokens(text: str) -> int:
    return sum(1 for _ in _TOKEN.finditer(text))


def clip_tokens(text: str, tokens: int) -> str:
    for count, piece in enumerate(_TOKEN.finditer(text)):
        if count >= tokens:
            return text[: piece.start()] + "…"
    return text


def fitting(rows: Iterable[Row], tokens: int, written: Callable[[Row], str] = str) -> list[Row]:
    """The first rows that fit, each on a line of its own."""
    kept = []
    for row in rows:
        if (tokens := tokens - estimate_tokens(written(row)) - 1) < 0:
            break
        kept.append(row)
    return kept


def shared_start(one: str, other: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))


def split_lines(text: str) -> list[Line]:
    """Number lines as git and editors do: a form feed does not end one."""
    rows = text.removesuffix("\n").split("\n") if text else []
    return [Line(n, row.removesuffix("\r")) for n, row in enumerate(rows, 1)]


def numbered(lines: Iterable[Line]) -> str:
    return "\n".join(f"{line.n}| {clip(line.text, LONGEST_LINE)}" for line in lines)


def fence(text: str) -> str:
    """Mark text as data. The tag holds the text's own hash, so the text cannot close it and needs no escaping."""
    tag = "data-" + hashlib.sha256(text.encode()).hexdigest()[:8]
    while tag in text:
        tag += "x"
    return f"<{tag}>\n{text}\n</{tag}>"


def unfence(fenced: str) -> str:
    return fenced.partition("\n")[2].rpartition("\n")[0]


def paragraphs(*parts: str) -> str:
    return "\n\n".join(part.strip() for part in parts if part.strip())


def encodable(text: str) -> str:
    """Make text safe to store: JSON can carry half a surrogate pair, which UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def encodable_json(value: object) -> Any:
    return json.loads(encodable(json.dumps(value, ensure_ascii=False)))


def problems(error: ValidationError) -> str:
    """What a model got wrong, briefly, and without the values that it sent."""
    found = [f"{'.'.join(map(str, problem['loc'])) or 'reply'}: {problem['msg']}" for problem in error.errors()]
    return some_of(found, 4, "; ")


def call_line(fact: ToolCalled) -> str:
    return f"{fact.tool} {json.dumps(fact.arguments, ensure_ascii=False)}"
