"""Fitting text to the length that a fact, a prompt or a report allows."""

from collections.abc import Sequence


def clip(text: str, chars: int) -> str:
    """Cut the end off a longer text. The ellipsis counts as one of the characters."""
    return text if len(text) <= chars else text[: chars - 1] + "…"


def some_of(names: Sequence[str], shown: int = 3, between: str = ", ", total: int = 0) -> str:
    """`total` is how many there are, where `names` is not all of them."""
    rest = max(total, len(names)) - len(names[:shown])
    return between.join(names[:shown]) + (f" and {rest:,} more" if rest else "")
