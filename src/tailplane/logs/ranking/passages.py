"""Chooses the few lines that are put forward as the failure."""

from collections.abc import Sequence

import numpy as np

from tailplane.facts.diagnosis import Citation
from tailplane.logs.ranking.cues import Flags
from tailplane.logs.ranking.features import alarm_of, template
from tailplane.logs.ranking.layout import Layout
from tailplane.logs.ranking.series import Column, better_copies, since
from tailplane.logs.window import shorten

MOST_CITATIONS = 5
MOST_LINES = 15
_QUOTE_WIDTH = 400
_REACH = 4.0


def choose_passages(
    layout: Layout, cues: dict[str, Flags], chance: Column, lead: Sequence[int], barred: Sequence[int]
) -> list[list[int]]:
    """Runs of rows, best first. They start with the rows of `lead`, and take none of `barred` besides."""
    passages: list[list[int]] = []
    left = evidence_weight(cues, chance)
    left /= (1 + better_copies(left, (template(line.text) for line in layout.lines))) ** 2
    too_faint = 0.01 * left.max()
    left[list(barred)] = 0
    rows = np.arange(len(chance))
    for turn in range(MOST_LINES):
        beside = _rows_beside(layout, passages)
        open_to = left if len(passages) < MOST_CITATIONS else np.where(np.isin(rows, list(beside)), left, 0)
        if turn >= len(lead) and open_to.max() <= too_faint:
            break
        row = lead[turn] if turn < len(lead) else int(open_to.argmax())
        touching = beside.get(row, [])
        at = passages.index(touching[0]) if touching else len(passages)
        passages = [passage for passage in passages if passage not in touching]
        passages.insert(at, sorted([row, *(own for passage in touching for own in passage)]))
        # If this line is not the failure, its neighbours probably are not either: spread the bets.
        left *= 1 - 0.5 * np.exp(-np.abs(rows - row) / _REACH)
        left[row] = 0
    return passages


def evidence_weight(cues: dict[str, Flags], chance: Column) -> Column:
    """Each line's worth as evidence: its chance, raised for a message and lowered for frames and closing words."""
    depth = since(~cues["frame"], np.arange(len(chance), dtype=np.float64))
    closing = cues["boilerplate"] | cues["aftermath"]
    return np.asarray(chance * (1 + np.minimum(alarm_of(cues), 3)) / (1 + depth) * np.where(closing, 0.4, 1))


def _rows_beside(layout: Layout, passages: list[list[int]]) -> dict[int, list[list[int]]]:
    """The rows that would extend a passage. A quote cannot skip a line, even a blank one."""
    beside: dict[int, list[list[int]]] = {}
    for passage in passages:
        for edge, row in ((passage[0], passage[0] - 1), (passage[-1], passage[-1] + 1)):
            if 0 <= row < len(layout.lines) and abs(layout.numbers[row] - layout.numbers[edge]) == 1:
                beside.setdefault(row, []).append(passage)
    return beside


def cite(layout: Layout, passage: list[int]) -> Citation:
    lines = [layout.lines[row] for row in passage]
    quote = "\n".join(shorten(line.text, _QUOTE_WIDTH) for line in lines)
    return Citation(source="log", first=lines[0].n, last=lines[-1].n, quote=quote)
