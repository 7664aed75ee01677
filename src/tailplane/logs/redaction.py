"""Replaces secrets with a marker, and leaves every line where it was."""

import json
import re
import zlib
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import cache
from itertools import accumulate, chain
from typing import Self
from urllib.parse import quote

from tailplane.facts.errors import BadInput
from tailplane.logs.patterns import Pattern, line_pattern, matching_lines
from tailplane.logs.secrets import shapes
from tailplane.logs.secrets.names import HINT, named_spans
from tailplane.logs.secrets.private_keys import KeyFinder
from tailplane.logs.secrets.shapes import SHAPES
from tailplane.logs.secrets.values import Span, is_identifier, unexplained_spans

MARKER = "[redacted]"
# Unlike square brackets, these mean nothing in any forge's markup.
FORGE_MARKER = "\u2039masked\u203a"

# Local model servers take any word as a key, and hiding every "x" or "none" would ruin the text.
_SHORTEST_LITERAL = 6
_SHORTEST_REMEMBERED, _LONGEST_REMEMBERED, _MOST_REMEMBERED = 14, 200, 100


def pattern_marks(patterns: Iterable[str]) -> tuple[int, ...]:
    """A 16-bit hash of each pattern: enough to notice that one is missing, and too little to reveal it."""
    return tuple(sorted({zlib.crc32(pattern.encode(errors="replace")) & 0xFFFF for pattern in patterns}))


def for_a_forge(text: str) -> str:
    """Masks every random string that nothing explains, since a post may be public and cannot be taken back."""
    block = text.encode(errors="replace")
    return _hide(block, unexplained_spans(block), FORGE_MARKER).decode()


class Redactor:
    """Hides the built-in secret shapes, whatever `patterns` (RE2) match within a line, and the `literals`."""

    def __init__(self, patterns: Sequence[str] = (), literals: Sequence[str] = ()) -> None:
        self.marks = pattern_marks(patterns)
        self._patterns = list(map(_secret_pattern, patterns))
        self._literals = {form for literal in literals for form in _printed_forms(literal)}

    def with_patterns(self, patterns: Sequence[str]) -> Self:
        wider = copy(self)
        wider.marks = tuple(sorted({*self.marks, *pattern_marks(patterns)}))
        wider._patterns = [*self._patterns, *map(_secret_pattern, patterns)]
        return wider

    def redact(self, text: str) -> str:
        (block,) = self.redact_blocks([text.encode(errors="replace")])
        return block.decode(errors="replace")

    def redact_blocks(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """Redacts consecutive UTF-8 blocks of whole lines, one out for each one in."""
        keys, secrets = KeyFinder(), _SecretFinder()
        for block in blocks:
            # All are found in the original text, so that hiding one secret cannot leave part of another.
            yield _hide(block, chain(keys.spans(block), secrets.spans(block), self._own_spans(block)))

    def _own_spans(self, block: bytes) -> Iterator[Span]:
        for pattern in self._patterns:
            yield from (found.span() for found in pattern.finditer(block) if found.end() > found.start())
        for literal in self._literals:
            at = 0
            while (start := block.find(literal, at)) >= 0:
                at = start + len(literal)
                yield start, at


def _printed_forms(literal: str) -> Iterator[bytes]:
    for line in map(str.strip, literal.splitlines()):
        if len(line) >= _SHORTEST_LITERAL:
            raw = line.encode(errors="replace")
            yield from (raw, quote(raw, safe="").encode(), json.dumps(line)[1:-1].encode())


class _SecretFinder:
    """Takes consecutive blocks of whole lines. A random secret is also hidden where it comes again, with no name."""

    def __init__(self) -> None:
        self._last_line = b""
        self._seen: list[bytes] = []
        self._again: Pattern | None = None

    def spans(self, block: bytes) -> Iterator[Span]:
        # A name may end one block, and its value start the next.
        carried, self._last_line = len(self._last_line), self._last_line + block
        text, self._last_line = self._last_line, block[block.rfind(b"\n", 0, -1) + 1 :]
        found = sorted((start - carried, end - carried) for start, end in _placed_spans(text) if start >= carried)
        yield from found
        first_seen = self._remember(block, found)
        if self._again:
            repeats = self._again.finditer(block)
            yield from (one.span() for one in repeats if one.start() >= first_seen.get(one[0], 0))

    def _remember(self, block: bytes, found: list[Span]) -> dict[bytes, int]:
        new = {}
        for start, end in found:
            if len(self._seen) < _MOST_REMEMBERED and _SHORTEST_REMEMBERED <= end - start <= _LONGEST_REMEMBERED:
                secret = block[start:end]
                if secret not in self._seen and secret.isascii() and not is_identifier(secret):
                    self._seen.append(secret)
                    new[secret] = start
        if new:
            longest_first = sorted(self._seen, key=len, reverse=True)
            self._again = line_pattern("|".join(re.sub(r"\W", _as_code, one.decode()) for one in longest_first))
        return new


def _as_code(character: re.Match[str]) -> str:
    return f"\\x{ord(character[0]):02x}"


@cache
def _any_hint() -> Pattern:
    return line_pattern("|".join([HINT, shapes.HINT, *(shape.hint for shape in SHAPES)]))


_compiled = cache(line_pattern)


def _placed_spans(block: bytes) -> Iterator[Span]:
    """One pass finds the few lines that may hold a secret, and only those are looked at closely."""
    lines = [_with_its_value(block, *line) for line in matching_lines(_any_hint(), block)]
    return _in_lines(block, lines, lambda suspects: chain(_plain_spans(suspects), _respelt_spans(suspects)))


def _in_lines(block: bytes, lines: list[Span], find: Callable[[bytes], Iterator[Span]]) -> Iterator[Span]:
    if not lines:
        return
    # The empty line keeps a name from taking its value from a line that was not its neighbour.
    suspects = b"\n\n".join(block[start:end] for start, end in lines)
    starts = list(accumulate((end - start + 2 for start, end in lines), initial=0))
    for start, end in find(suspects):
        index = bisect_right(starts, start) - 1
        shift = lines[index][0] - starts[index]
        yield start + shift, end + shift


def _plain_spans(text: bytes) -> Iterator[Span]:
    return chain(named_spans(text), _shaped_spans(text))


def _respelt_spans(text: bytes) -> Iterator[Span]:
    lines = list(matching_lines(_compiled(shapes.HINT), text))
    return _in_lines(text, lines, lambda joined: shapes.respelt_spans(joined, _plain_spans))


def _with_its_value(block: bytes, start: int, end: int) -> Span:
    """The line, and the next too where that may be the value of a name on this one."""
    next_end = block.find(b"\n", end + 1)
    next_end = len(block) if next_end < 0 else next_end
    if b"alue" in block[end : min(next_end, end + 90)] or block[start:end].rstrip(b"-\r").endswith((b"|", b">")):
        return start, next_end
    return start, end


def _shaped_spans(text: bytes) -> Iterator[Span]:
    for shape in SHAPES:
        if _compiled(shape.hint).search(text):
            for found in _compiled(shape.pattern, groups=True).finditer(text):
                start, end = found.span(1)
                if end - start > 2 and text[start] == text[end - 1] and text[start] in b"\"'":
                    start, end = start + 1, end - 1
                if shape.is_secret(text[start:end]):
                    yield start, end


def _hide(block: bytes, spans: Iterable[Span], marker: str = MARKER) -> bytes:
    kept: list[bytes] = []
    at = 0
    for start, end in sorted(spans):
        if start > at or not kept:
            kept.append(block[at:start])
        at = max(at, end)
    return marker.encode().join([*kept, block[at:]])


def _secret_pattern(pattern: str) -> Pattern:
    if "\xa0" in pattern:
        raise BadInput("A redaction pattern holds a no-break space, so it would miss: replace it with a plain one.")
    return line_pattern(pattern)
