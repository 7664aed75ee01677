"""A text file, changed without disturbing its encoding, its byte order mark or its line endings."""

import codecs
import re
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

from tailplane.facts.errors import BadInput

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be", b"": "utf-8"}
_LINE_END = r"(?:\r\n|(?<!\r)\n)"
_UNDECODED = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class TextFile:
    text: str
    """A byte that is not UTF-8 is held as a lone surrogate, and written back as it was."""
    mark: bytes = b""

    @classmethod
    def of(cls, data: bytes) -> Self:
        mark = next(mark for mark in _MARKS if data.startswith(mark))
        try:
            return cls(data[len(mark) :].decode(_MARKS[mark], _errors(mark)), mark)
        except UnicodeDecodeError:
            return cls(data.decode("utf-8", "surrogateescape"))

    @property
    def data(self) -> bytes:
        return self.mark + self.text.encode(_MARKS[self.mark], _errors(self.mark))

    def edited(self, old: str, new: str) -> Self:
        """A line break in `old` matches either kind, and those in `new` follow the line that they are put in."""
        if "\0" in self.text:
            raise BadInput("This is a binary file: choose a text file.")
        start, end = only_match(self.text, old)
        nearest = re.compile(_LINE_END).search(self.text, start)
        ending = nearest[0] if nearest else self._usual_ending()
        return replace(self, text=self.text[:start] + with_lf(new).replace("\n", ending) + self.text[end:])

    def rewritten(self, content: str) -> Self:
        if "\ufffd" in content and _UNDECODED.search(self.text):
            raise BadInput("The file has bytes that are not UTF-8, which this would lose: edit around them instead.")
        content = content.removeprefix("\ufeff") if self.mark else content
        if "\n" in self.text:
            content = with_lf(content).replace("\n", self._usual_ending())
        return replace(self, text=content)

    def _usual_ending(self) -> str:
        return "\r\n" if 2 * self.text.count("\r\n") > self.text.count("\n") else "\n"


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n")


def only_match(text: str, old: str) -> tuple[int, int]:
    if not old:
        raise BadInput("`old` is empty: give the text to replace.")
    pattern = _LINE_END.join(map(re.escape, with_lf(old).split("\n")))
    # A lookahead, so that matches which overlap count as two.
    found = list(islice(re.finditer(f"(?=({pattern}))", text), 2))
    if not found:
        raise BadInput("`old` is not in the file: copy it exactly, with its indentation and without line numbers.")
    if len(found) > 1:
        raise BadInput("`old` is in the file more than once: include more of the lines around it.")
    return found[0].span(1)


def _errors(mark: bytes) -> str:
    return "surrogateescape" if _MARKS[mark] == "utf-8" else "surrogatepass"
