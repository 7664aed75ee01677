"""Fitting text to the length that a fact, a prompt or a report allows."""


def clip(text: str, chars: int) -> str:
    """Cut the end off a longer text. The ellipsis counts as one of the characters."""
    return text if len(text) <= chars else text[: chars - 1] + "…"
