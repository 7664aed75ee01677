"""Exit codes, and the plain ways of printing."""

import io
import json
import sys
from collections.abc import Iterable

from tailplane.reports.escaping import one_line

DONE, FAILED, BAD_INPUT, WAITING, STOPPED = 0, 1, 2, 3, 130


def use_utf8() -> None:
    """A log holds any character, whatever the locale or the Windows code page says."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace", line_buffering=True)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def print_json_list(values: Iterable[object]) -> None:
    """Print what `print_json` would print for the list, without holding it in memory."""
    before = "["
    for value in values:
        sys.stdout.write(before + json.dumps([value], indent=2).removeprefix("[").removesuffix("\n]"))
        before = ","
    print("[]" if before == "[" else "\n]")


def complain(sentence: str) -> None:
    print(f"tailplane: {one_line(sentence)}", file=sys.stderr)
