"""One step of a log, with what the line ranker and the runner say of each of its lines."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tailplane.facts.diagnosis import Line
from tailplane.logs.commands.logged import command_of
from tailplane.logs.ranking.layout import Layout, lay_out
from tailplane.logs.ranking.pages import PAGE_LINES, read_excerpt
from tailplane.logs.ranking.series import Column
from tailplane.logs.sightings.page import Page

MOST_STEP_LINES = 256_000
_TO_THE_END = 1 << 62
_EXIT = (
    r"(?:Error: )?Process completed with exit code|The command .* (?:exited with [1-9]|failed \d+ times)"
    r"|ERROR: Job failed"
)
Again = Callable[[], Iterable[bytes]] | None
"""Gives the log's blocks anew, for a step that the scan kept only part of."""


@dataclass
class Region:
    """One step's lines and their chances. Lines are addressed by their position on `page`."""

    page: Page
    chance: Column
    """Each line's chance from the line ranker, as a share of the best line's in the whole log."""
    step: str | None = None
    command: str | None = None
    index: int = 0
    """The step's index in the layout."""
    has_failed: bool = True
    """False of a step that the runner does not say failed, in a log where it says that of another."""
    exits: Sequence[int] = ()
    annotated: frozenset[int] = field(default_factory=frozenset)
    never_a_cause: frozenset[int] = field(default_factory=frozenset)
    unread: int = 0
    """How many of the step's lines are not on the page."""

    @cached_property
    def ranked(self) -> list[int]:
        """The lines' positions, the likeliest first."""
        return [int(at) for at in np.argsort(-self.chance, kind="stable")]

    @cached_property
    def end(self) -> int:
        """Where the step's own output stops."""
        stated = self.exits[-1] if self.exits else self.page.first(_EXIT, range(len(self.page))[::-1][:200])
        return len(self.page) if stated is None else stated


def region_of(layout: Layout, step: int, chance: Column, again: Again) -> Region:
    rows = np.flatnonzero(layout.step == step)
    whole, own = layout, rows
    if _unread(layout, rows) and again:
        start = int(layout.numbers[rows[0]]) if step else 1
        stop = int(layout.numbers[rows[-1] + 1]) if rows[-1] + 1 < len(layout.lines) else _TO_THE_END
        whole = lay_out(read_excerpt(again(), MOST_STEP_LINES // PAGE_LINES, range(start, stop)))
        first = min(int(np.searchsorted(whole.numbers, start)), len(whole.lines) - 1)
        own = np.flatnonzero(whole.step == whole.step[first])
    lines: list[Line] = sorted({*whole.lines[own[0] : own[-1] + 1], *layout.lines[rows[0] : rows[-1] + 1]})
    at = np.searchsorted([line.n for line in lines], layout.numbers[rows])
    on_page = np.zeros(len(lines))
    on_page[at] = chance[rows] / max(chance.max(), 1e-12)
    return Region(
        Page(lines),
        on_page,
        layout.step_names[step],
        command_of(layout, step),
        step,
        has_failed=bool(layout.failing_exit[rows].any() or not layout.failing_exit.any()),
        exits=at[layout.failing_exit[rows]].tolist(),
        annotated=frozenset(at[layout.annotated[rows]].tolist()),
        never_a_cause=frozenset(at[layout.never_a_cause[rows]].tolist()),
        unread=_unread(whole, own),
    )


def _unread(layout: Layout, rows: np.ndarray) -> int:
    """How many lines the layout lacks between a step's start and the next step's."""
    return int(layout.skipped_before[rows[0] + bool(layout.step[rows[0]]) : rows[-1] + 2].sum())
