"""Discounts the lines that a passing log also holds."""

from collections.abc import Callable, Iterable

import numpy as np

from tailplane.logs.ranking.cues import Flags
from tailplane.logs.ranking.features import ALARM
from tailplane.logs.ranking.pages import Excerpt
from tailplane.logs.ranking.series import Column, around

# Without hexadecimal digits and padding, lines differ no longer by times, ids, hashes or counts.
_VOLATILE = b"0123456789abcdef \t.-"


def also_in(baseline: Iterable[bytes], excerpt: Excerpt, numbers: Iterable[int]) -> Flags:
    """Whether the baseline also holds each line of the excerpt. The baseline is streamed, never held."""
    shapes = {n: line.translate(None, _VOLATILE) for n, line in zip(excerpt.numbers, excerpt.lines, strict=True)}
    unseen = set(shapes.values())
    for block in baseline:
        unseen.difference_update(block.translate(None, _VOLATILE).split(b"\n"))
    return np.array([shapes[n] not in unseen for n in numbers], np.bool_)


def discounted(judge: Callable[[dict[str, Flags]], Column], cues: dict[str, Flags], usual: Flags) -> Column:
    """The chances that `judge` gives, with less for `usual` lines and for what only their words made suspect."""
    chance = judge(cues)
    if usual.all() or not usual.any():
        return chance
    fresh = judge({group: flags & ~usual if ALARM.get(group, 0) > 0 else flags for group, flags in cues.items()})
    # A usual line among likely new ones, such as a stack frame or a test's name, is still part of their story.
    support = np.minimum(9 * around(fresh * ~usual, 4, 4) / chance, 1)
    return np.where(
        usual, np.maximum(chance * support * 0.8, np.minimum(chance, fresh) * 0.1), np.maximum(chance, fresh)
    )
