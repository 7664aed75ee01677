"""Spends a budget of characters on the lines most likely to explain the failure."""

import numpy as np

from tailplane.facts.diagnosis import Line
from tailplane.logs.ranking.cues import Flags
from tailplane.logs.ranking.layout import Layout
from tailplane.logs.ranking.series import Column, around, better_copies

_WIDEST = 1200
_NARROWEST = 80


def choose_window(layout: Layout, chance: Column, tally: Flags, chars: int) -> list[Line]:
    lines = layout.lines
    if sum(len(line.text) + 1 for line in lines) <= chars:
        return list(lines)
    width = min(max(chars // 10, _NARROWEST), _WIDEST, chars - 1)
    if width < 2:
        return []
    costs = np.minimum([len(line.text) for line in lines], width) + 1
    # The constant stops a crowd of short lines from pushing out the one long line that matters.
    order = np.argsort(-_worth(layout, chance) / (costs + 60), kind="stable")
    best = int(chance.argmax())
    # The tool's closing count is all that tells of the errors left out.
    closing_count = np.flatnonzero(tally & (layout.step == layout.step[best]))[-1:]
    chosen = []
    for row in dict.fromkeys([best, *closing_count.tolist(), *order.tolist()]):
        if costs[row] <= chars:
            chars -= costs[row]
            chosen.append(row)
        elif chars < _NARROWEST:
            break
    return [Line(lines[row].n, shorten(lines[row].text, width)) for row in sorted(chosen)]


def shorten(text: str, width: int) -> str:
    """Cut out the text's middle, since a long message tends to end with its reason."""
    if len(text) <= width:
        return text
    tail = (width - 1) // 3
    return f"{text[: width - 1 - tail]}…{text[len(text) - tail :]}"


def _worth(layout: Layout, chance: Column) -> Column:
    # A long run of errors must leave room for a different one, and its first few stand for the rest.
    chance = chance / (1 + 8 * around(chance, 40, 0))
    # A line is read with its neighbours, and with the command that printed it and how that ended.
    worth = chance + 0.3 * around(chance, 2, 2)
    frames = (layout.opens_step | layout.failing_exit) & (layout.step == layout.step[chance.argmax()])
    worth[frames] = np.maximum(worth[frames], 0.1 * chance.max())
    return worth / (1 + better_copies(worth, (line.text.strip() for line in layout.lines))) ** 2
