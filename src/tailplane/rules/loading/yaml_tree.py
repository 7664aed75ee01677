"""YAML as plain values, with the line of each. Every scalar stays text, so `no` and `on` are names."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from tailplane.rules.loading.problems import Path, Problem, Problems, quoted

MAX_DOCUMENT_BYTES = 1_000_000
TOO_LARGE = "The file is over 1 MB: split it or shorten it."

_MAX_DEPTH = 20
_PASTED_SPACE = re.compile(r"^[ -]*+([\w.-]+:)?\xa0")
_NULLS = ("", "~", "null", "Null", "NULL")


class Tree:
    """Raises `Problems` for text that gives no value at all; lesser faults are kept in `problems`."""

    def __init__(self, text: str, file: str) -> None:
        self.file = file
        self.problems: list[Problem] = []
        self.blanks: set[Path] = set()
        self._lines: dict[Path, int] = {}
        self.value = self._read(text)

    def line_of(self, path: Path) -> int:
        """The line of the path, or of its nearest parent. A list's item is named by its index or its text."""
        return next(self._lines[path[:depth]] for depth in range(len(path), -1, -1) if path[:depth] in self._lines)

    def _read(self, text: str) -> Any:
        data = text.encode(errors="replace")
        if len(data) > MAX_DOCUMENT_BYTES:
            raise self._refusal(1, TOO_LARGE)
        if "\ufffd" in text:
            line = text.count("\n", 0, text.index("\ufffd")) + 1
            raise self._refusal(line, "This line is not UTF-8 text: save the file as UTF-8.")
        try:
            return self._document(yaml.parse(data, Loader=yaml.CBaseLoader))
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise self._refusal(line, f"This is not valid YAML ({error.problem}): {_remedy(text, line)}.") from None
        except yaml.reader.ReaderError as error:
            line = data.count(b"\n", 0, error.position) + 1
            raise self._refusal(line, "This line holds a control character: save the file as UTF-8 text.") from None

    def _document(self, events: Iterator[yaml.Event]) -> Any:
        value = None
        for event in events:
            if isinstance(event, yaml.NodeEvent) and not _is_blank(event):
                if value is not None:
                    raise self._refusal(_line(event), "A second document starts here: give it a file of its own.")
                value = self._value(event, events, ())
        if value is None:
            raise self._refusal(1, "The file is empty: fill it in or delete it.")
        return value

    def _value(self, event: yaml.Event, events: Iterator[yaml.Event], path: Path) -> Any:
        self._lines.setdefault(path, _line(event))
        self._check(event, path)
        if isinstance(event, yaml.ScalarEvent):
            if _is_blank(event):
                self.blanks.add(path)
            return event.value
        if isinstance(event, yaml.MappingStartEvent):
            return self._mapping(events, path)
        items: list[Any] = []
        while not isinstance(item := next(events), yaml.SequenceEndEvent):
            items.append(self._value(item, events, (*path, len(items))))
            if isinstance(item, yaml.ScalarEvent):
                self._lines.setdefault((*path, item.value), _line(item))
        return items

    def _mapping(self, events: Iterator[yaml.Event], path: Path) -> dict[str, Any]:
        mapping = {}
        while not isinstance(key := next(events), yaml.MappingEndEvent):
            self._check(key, path)
            if not isinstance(key, yaml.ScalarEvent):
                raise self._refusal(_line(key), "A field's name must be plain text: put this value in quotes.")
            if key.value in mapping:
                self.problems.append(Problem(self.file, _line(key), f"{quoted(key.value)} is given twice: keep one."))
            self._lines[*path, key.value] = _line(key)
            mapping[key.value] = self._value(next(events), events, (*path, key.value))
        return mapping

    def _check(self, event: yaml.Event, path: Path) -> None:
        if getattr(event, "anchor", None):
            message = "Anchors and aliases are not allowed: write the value out, in quotes if it starts with * or &."
            raise self._refusal(_line(event), message)
        if getattr(event, "tag", None):
            raise self._refusal(_line(event), "Tags are not allowed: put a value that starts with ! in quotes.")
        if len(path) > _MAX_DEPTH:
            raise self._refusal(_line(event), "This is nested too deeply: check its brackets and indentation.")

    def _refusal(self, line: int, message: str) -> Problems:
        return Problems([*self.problems, Problem(self.file, line, message)])


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1


def _is_blank(event: yaml.Event) -> bool:
    return isinstance(event, yaml.ScalarEvent) and not event.style and event.value in _NULLS


def _remedy(text: str, line: int) -> str:
    written = "".join(text.split("\n")[line - 1 : line])
    if "\t" in written:
        return "indent with spaces, not tabs"
    if written.startswith("```"):
        return "remove the Markdown fence"
    # YAML reads a no-break space as part of a word, so the error is often on a later line.
    if pasted := next((n for n, one in enumerate(text.split("\n")[:line], 1) if _PASTED_SPACE.search(one)), None):
        return f"replace the no-break space on line {pasted} with a plain one"
    if "*" in written:
        return 'put a pattern in quotes, as in "**"'
    return "check the indentation, and put text that holds `: ` in quotes"
