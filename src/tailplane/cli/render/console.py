"""The one way that text reaches a terminal: as text, with no markup and no control sequence."""

import os
from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from tailplane.reports.escaping import printable
from tailplane.reports.wording import Row, Tone

Piece = str | tuple[str, str]
STYLES: dict[Tone, str] = {"": "", "good": "green", "warn": "yellow", "bad": "red", "busy": "yellow", "muted": "dim"}


class _Terminal(Console):
    def on_broken_pipe(self) -> None:
        """Carry on unseen: rich would exit, and leave a flight half done."""
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


def terminal(stderr: bool = False) -> Console:
    console = _Terminal(stderr=stderr, markup=False, emoji=False, highlight=False)
    # A pipe has no width, and a line broken to fit one cannot be found with grep.
    console.soft_wrap = not console.is_terminal
    return console


def styled(*pieces: Piece) -> Text:
    return Text.assemble(
        *(printable(piece) if isinstance(piece, str) else (printable(piece[0]), piece[1]) for piece in pieces)
    )


def say(console: Console, *pieces: Piece, indent: int = 0) -> None:
    """A paragraph, wrapped under its own indent."""
    say_item(console, (), *pieces, indent=indent)


def say_item(console: Console, lead: Sequence[Piece], *pieces: Piece, indent: int = 0) -> None:
    """A paragraph that hangs beside its lead."""
    text, margin = styled(*pieces), styled(" " * indent, *lead)
    room = max(console.width - margin.cell_len, 1)
    for line in text.wrap(console, room) if console.is_terminal else text.split(allow_blank=True):
        line.rstrip()
        console.print(margin + line, soft_wrap=True)
        margin = Text(" " * margin.cell_len)


def say_clipped(console: Console, *pieces: Piece) -> None:
    """One row of the screen."""
    if console.is_terminal:
        console.print(styled(*pieces), no_wrap=True, overflow="ellipsis")
    else:
        console.print(styled(*pieces))


def say_whole(console: Console, *pieces: Piece) -> None:
    """Left for the terminal to wrap, so that it can be copied."""
    console.print(styled(*pieces), soft_wrap=True)


def say_row(console: Console, row: Row, indent: int = 2) -> None:
    style = STYLES[row.tone]
    label: list[Piece] = [(f"{row.label} ", f"bold {style}")] if row.label else []
    if row.diff:
        if label:
            say(console, *label, indent=indent)
        label, indent = [], indent + 2
        for line in row.diff:
            say_clipped(console, " " * indent, (line, {"+": "green", "-": "red"}.get(line[:1], "dim")))
    words = " ".join(filter(None, [row.text, ", ".join(row.names), row.more]))
    pieces = [*label, (words, "" if label else style), (row.note and f" ({row.note})", "dim")]
    if row.to_copy:
        say_whole(console, " " * indent, *pieces)
    elif label or words:
        say(console, *pieces, indent=indent)
    for item in row.items:
        say_row(console, item, indent + 2)
