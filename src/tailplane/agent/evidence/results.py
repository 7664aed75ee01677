"""What tools have returned, as sources that a quote can be checked against."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from tailplane.agent.prompting.text import split_lines
from tailplane.facts.diagnosis import Line
from tailplane.facts.proof import EXPERIMENT
from tailplane.ledger import Investigation

_HEADING = re.compile(r"(E\d+) (\S+): ")


class ToolResult(NamedTuple):
    id: str
    tool: str
    read: Callable[[], str]
    """The result as the model saw it and the record holds it."""

    @property
    def source(self) -> str:
        return f"{self.id} ({self.tool})"

    def lines(self) -> list[Line]:
        """What stands between the fences, numbered as in the recorded text. A run's output has none."""
        lines = split_lines(self.read())
        if self.tool == EXPERIMENT:
            return lines
        if len(lines) < 2:
            return []
        closing = lines[1].text.replace("<", "</", 1)
        return lines[2 : next((at for at, line in enumerate(lines) if line.text == closing), 0)]


def results_shown(texts: Iterable[str]) -> Iterator[ToolResult]:
    """Those of a conversation. Only a result that starts with an id is evidence."""
    for text in texts:
        if heading := _HEADING.match(text):
            yield ToolResult(heading[1], heading[2], partial(str, text))


def results_in(ledger: Investigation, read_blob: Callable[[str], str]) -> Iterator[ToolResult]:
    """Those of every round. Only a tool's result or a run has a body: what an agent states has a quote."""
    for entry in ledger.evidence:
        if entry.body:
            yield ToolResult(entry.id, entry.source.partition(" ")[0], partial(read_blob, entry.body))
