"""Measures along a column of values, one for each line."""

from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import NDArray

from tailplane.logs.ranking.cues import Flags

Column = NDArray[np.float64]
FAR = 1e6


def since(flags: Flags, position: Column) -> Column:
    """How far each line is past the last flagged one, itself included."""
    return np.minimum(position - np.maximum.accumulate(np.where(flags, position, -np.inf)), FAR)


def until(flags: Flags, position: Column) -> Column:
    return since(flags[::-1], -position[::-1])[::-1]


def around(values: Column | Flags, before: int, after: int) -> Column:
    """The mean from `before` lines above to `after` lines below, with zeros beyond the ends."""
    sums = np.cumsum(np.concatenate([np.zeros(before + 1), values, np.zeros(after)]))
    width = before + after + 1
    return np.asarray((sums[width:] - sums[:-width]) / width, np.float64)


def shifted(values: Column | Flags, by: int) -> Column:
    """The value `by` lines above, or below if that is negative."""
    padding = np.zeros(abs(by))
    return np.concatenate([padding, np.asarray(values, np.float64), padding])[abs(by) - by :][: len(values)]


def group_sum(values: Column | Flags, group: NDArray[np.intp]) -> Column:
    """For each line, the total over the lines of its group."""
    return np.bincount(group, values).astype(np.float64)[group]


def group_max(values: Column, group: NDArray[np.intp]) -> Column:
    most = np.full(group.max() + 1, -np.inf)
    np.maximum.at(most, group, values)
    return most[group]


def identities(keys: Iterable[Hashable]) -> NDArray[np.intp]:
    """Number the keys, so that equal keys get equal numbers."""
    seen: dict[Hashable, int] = {}
    return np.array([seen.setdefault(key, len(seen)) for key in keys], np.intp)


def better_copies(values: Column, keys: Iterable[Hashable]) -> Column:
    """For each line, how many with the same key come before it by value."""
    group = identities(keys)
    order = np.lexsort((-values, group))
    copies = np.empty(len(values))
    copies[order] = np.arange(len(order)) - np.searchsorted(group[order], group[order])
    return copies
