"""Regular expressions that a user or a model wrote, run by RE2 so that none can take more than linear time."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import re2

from tailplane.facts.errors import BadInput

Pattern: TypeAlias = Any
"""A compiled RE2 expression over UTF-8 bytes. The library has no types."""

# With less, RE2 keeps throwing away the states of a wide expression. It takes only what it uses.
_MOST_MEMORY = 48 << 20


def line_pattern(pattern: str, *, groups: bool = False) -> Pattern:
    """Matches within one line, however many lines the buffer holds, with `^` and `$` at the line's ends."""
    if r"\C" in pattern.replace("\\\\", ""):
        raise BadInput(f"The pattern {pattern!r} uses RE2's \\C, which can split a character or a line: use a dot.")
    options = re2.Options()
    options.log_errors = False
    options.never_nl = True
    options.max_mem = _MOST_MEMORY
    options.never_capture = not groups
    try:
        return re2.compile(b"(?m)" + pattern.encode(errors="replace"), options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace").partition(":")[0]
        raise BadInput(
            f"The pattern {pattern!r} is not valid ({reason}): use RE2 syntax, "
            "which has no look-around or back-references."
        ) from None


def matching_lines(pattern: Pattern, block: bytes) -> Iterator[tuple[int, int]]:
    """Where each line that holds a match starts and ends, without its newline."""
    at, last = 0, len(block) - block.endswith(b"\n")
    while at <= last and (found := pattern.search(block, at, last)):
        end = block.find(b"\n", found.start())
        end = last if end < 0 else end
        yield block.rfind(b"\n", 0, found.start()) + 1, end
        at = end + 1
