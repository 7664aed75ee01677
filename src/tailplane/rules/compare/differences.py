"""The result of comparing rules, and the comparisons of plain values: lists, caps and switches."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from tailplane.facts.changes import Direction, RuleChange

_WEIGHTIEST_FIRST: tuple[Direction, ...] = ("loosens", "tightens", "same")
_NAMED = 10

Difference = tuple[Direction, str]
"""Which way a value moved, and why."""


class Comparison(NamedTuple):
    direction: Direction
    changes: tuple[RuleChange, ...]


def summed(changes: Iterable[RuleChange]) -> Comparison:
    """The overall direction, with the loosening changes first. Any loosening makes the whole loosen."""
    ordered = sorted(changes, key=lambda change: _WEIGHTIEST_FIRST.index(change.direction))
    return Comparison(ordered[0].direction if ordered else "same", tuple(ordered))


def at(field: str, differences: Iterable[Difference]) -> list[RuleChange]:
    return [RuleChange(field=field, direction=direction, why=why) for direction, why in differences]


def lacking(names: Iterable[str], wanted: Iterable[str]) -> list[str]:
    return sorted(set(wanted).difference(names))


def listed(names: Iterable[str]) -> str:
    quoted = [f"`{name}`" for name in names]
    if len(quoted) > _NAMED:
        quoted[_NAMED:] = [f"{len(quoted) - _NAMED:,} more"]
    return " and ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))


# Each comparison below is called only with two values that differ.


def allowed(what: str, old: Sequence[str] | None, new: Sequence[str] | None, /) -> Iterator[Difference]:
    """Compare two lists of allowed names, where None allows anything."""
    if new is None:
        yield "loosens", f"now allows any {what}, where it allowed {_only(old or ())}"
    elif old is None:
        yield "tightens", f"now allows {_only(new)}, where it allowed any {what}"
    else:
        yield from (("loosens", f"now allows the {what} `{name}`") for name in lacking(old, new))
        yield from (("tightens", f"no longer allows the {what} `{name}`") for name in lacking(new, old))


def capped(
    what: str,
    old: float | None,
    new: float | None,
    /,
    *,
    unset: float = math.inf,
    show: Callable[[Any], str] = "{:,}".format,
) -> Iterator[Difference]:
    before, after = (unset if cap is None else cap for cap in (old, new))
    if after == before:
        return
    if after == math.inf:
        yield "loosens", f"removes the limit of {show(before)} on {what}"
    elif before == math.inf:
        yield "tightens", f"sets a limit of {show(after)} on {what}"
    elif after < before:
        yield "tightens", f"lowers the limit on {what} from {show(before)} to {show(after)}"
    else:
        yield "loosens", f"raises the limit on {what} from {show(before)} to {show(after)}"


def switched(loose: object, loosened: str, tightened: str, _old: object, new: object, /) -> Iterator[Difference]:
    """Compare a setting that has two values, of which `loose` is the looser."""
    yield ("loosens", loosened) if new == loose else ("tightens", tightened)


def unordered(what: str, old: str | None, new: str | None, /) -> Iterator[Difference]:
    before, after = ("the default" if value is None else f"`{value}`" for value in (old, new))
    yield "loosens", f"changes {what} from {before} to {after}, which is not provably tighter"


def neutral(why: str, _old: object, _new: object, /) -> Iterator[Difference]:
    yield "same", why


def _only(names: Sequence[str]) -> str:
    return f"only {listed(names)}" if names else "none"
