"""Splits a unified diff into hunks, and numbers their lines."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_HEADER = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")


class Line(NamedTuple):
    text: str
    """With its `-`, `+` or space."""
    old: int
    new: int
    """Its number in each file. Where a file lacks the line, the number of the next line that the file has."""


class Hunk(NamedTuple):
    header: str
    old: range
    new: range
    """The line numbers that the header claims in each file."""
    rows: list[str]
    """Everything up to the next hunk. In a diff of several files, that includes the next file's headers."""

    def lines(self) -> Iterator[Line]:
        old, new = self.old.start, self.new.start
        for text in self.rows:
            yield Line(text, old, new)
            # Editors strip the space from an empty line of context.
            old, new = old + (text[:1] in ("-", " ", "", "\r")), new + (text[:1] in ("+", " ", "", "\r"))


def parse_hunks(patch: str) -> list[Hunk]:
    """No text is dropped: any before the first `@@` comes as a hunk with an empty header."""
    hunks = [Hunk("", range(0), range(0), [])]
    for text in patch.removesuffix("\n").split("\n") if patch else ():
        if header := _HEADER.match(text):
            old, old_count, new, new_count = map(int, header.groups("1"))
            hunks.append(Hunk(text, range(old, old + old_count), range(new, new + new_count), []))
        else:
            hunks[-1].rows.append(text)
    return hunks if hunks[0].rows else hunks[1:]
