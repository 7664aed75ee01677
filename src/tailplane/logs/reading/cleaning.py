"""Turns a raw log into the text that is stored, scanned and cited, with every line at its own number.

A cleaned line is its runner markup, if any, then what a person saw. Travis and GitLab section marks are each
followed by one space or the end of the line: `travis_fold:start:install travis_time:start:0a1b $ npm ci`.
GitHub's stand as they came: `##[error]Process completed with exit code 1.` A composite action's
`##[start-action …]` and `##[end-action …]` are markup from end to end.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator

import webencodings

from tailplane.facts.errors import BadInput
from tailplane.logs.reading import limits, prefixes
from tailplane.logs.reading.json_lines import unwrap_json
from tailplane.logs.reading.limits import BLOCK_BYTES
from tailplane.logs.reading.prefixes import GhPrefix, strip_leading_stamps, strip_stamps
from tailplane.logs.reading.terminal import (
    ELLIPSIS,
    NOTE,
    SECTION_MARK,
    cut_middle,
    is_many_lines,
    last_drawn,
    separate_marks,
    split_unfinished_escape,
    strip_controls,
)
from tailplane.logs.redaction import Redactor

# A long line keeps this much of each end. Each stage keeps far more than the next, so that the final cut
# falls in the same place whatever came before it, and never through a secret that is still to be found.
_KEEP_WHILE_READING = 128 << 10
_KEEP_TO_REDACT = 64 << 10
_KEEP = 16 << 10

_COMMAND_MARK = r"##\[[a-z]+\]"
_ACTION_MARK = r"##\[(?:start|end)-action [^\n]*\]"
_MARKUP = re.compile(rf"(?:(?:{SECTION_MARK})(?: |$))*(?:{_COMMAND_MARK}|{_ACTION_MARK})?")
_LINE_MARKUP = re.compile(rf"\n(?=[ts#]){_MARKUP.pattern}".encode(), re.MULTILINE)
_COMMAND = re.compile(_COMMAND_MARK.encode())


def clean(chunks: Iterable[bytes], redactor: Redactor) -> Iterator[bytes]:
    """Valid UTF-8 in blocks of about 1 MB of whole lines. Joined, they do not depend on how the input was split."""
    decoded, _ = webencodings.iter_decode(_within_limit(chunks), "utf-8")
    has_text = False
    for block in _redacted(_shown(_whole_lines(_with_line_feeds(decoded))), redactor):
        has_text = has_text or not block.isspace()
        yield _cut_long_lines(block, _KEEP)
    if not has_text:
        raise BadInput("The log is empty, with no text in it: check that the job's output was saved.")


def visible(line: str) -> str:
    """A cleaned line without its runner markup and trailing space. Indentation stays."""
    return _MARKUP.sub("", line, count=1).rstrip()


def visible_block(block: bytes) -> bytes:
    """`visible` for every line of a cleaned block at once."""
    lines = _LINE_MARKUP.sub(b"\n", b"\n" + block)[1:].split(b"\n")
    return b"\n".join(map(bytes.rstrip, lines))


def _redacted(blocks: Iterable[bytes], redactor: Redactor) -> Iterator[bytes]:
    pieces: deque[prefixes.Pieces] = deque()

    def joined() -> Iterator[bytes]:
        for block, its_pieces in map(prefixes.join, blocks):
            pieces.append(its_pieces)
            yield block

    for block in redactor.redact_blocks(joined()):
        yield prefixes.part(block, pieces.popleft())


def _within_limit(chunks: Iterable[bytes]) -> Iterator[bytes]:
    size = 0
    for chunk in chunks:
        size += len(chunk)
        if size > limits.MAX_LOG_BYTES:
            raise limits.too_large("The log")
        for at in range(0, len(chunk), BLOCK_BYTES):
            yield chunk[at : at + BLOCK_BYTES]


def _with_line_feeds(texts: Iterable[str]) -> Iterator[str]:
    """Refuses a log whose lines end in `\\r` alone, since it would read as one line, redrawn many times."""
    head, last, feeds = "", "", 0
    for text in filter(None, texts):
        head += text[: _KEEP - len(head)]
        last = text[-1]
        if feeds < 2:
            feeds += text.count("\n")
        yield text
    if feeds == (1 if last == "\n" else 0) and is_many_lines(head.encode()):
        raise BadInput(
            "The log's lines end in a carriage return (CR) alone, so they cannot be numbered: "
            "save it with LF or CRLF line endings."
        )


def _whole_lines(texts: Iterable[str]) -> Iterator[bytes]:
    """Blocks that end in a newline, then any last line that has none."""
    held: list[bytes] = []
    size = 0
    for text in texts:
        # A log copied from a page has no-break spaces where the tool printed plain ones.
        held.append(text.replace("\xa0", " ").encode())
        size += len(held[-1])
        if size >= BLOCK_BYTES // 2:
            lines, rest = _split_at_last_newline(b"".join(held))
            if lines:
                yield lines
            held, size = [_shrink(rest) if len(rest) > BLOCK_BYTES else rest], 0
    yield from filter(None, _split_at_last_newline(b"".join(held)))


def _split_at_last_newline(text: bytes) -> tuple[bytes, bytes]:
    end = text.rfind(b"\n") + 1
    return text[:end], text[end:]


def _shrink(unfinished: bytes) -> bytes:
    """Drops those parts of a line's beginning that cannot reach the output, however the line goes on."""
    text, escape = split_unfinished_escape(unfinished)
    segments = separate_marks(strip_controls(text)).split(b"\r")
    if len(segments) > 3:
        # The first holds the line's prefix, and the last is still being written.
        marks, drawn = last_drawn(b"\r".join(segments[1:-1]))
        segments[1:-1] = [drawn, *marks]
    kept = (
        cut_middle(segment, _KEEP_WHILE_READING) if segment.strip() else segment[: 2 * _KEEP_WHILE_READING]
        for segment in segments
    )
    return b"\r".join(kept) + escape


def _shown(blocks: Iterable[bytes]) -> Iterator[bytes]:
    gh_prefix = GhPrefix()
    for block in prefixes.with_their_continuations(blocks):
        ended = block.endswith(b"\n")
        lines = strip_controls(b"\n" + block if ended else b"\n" + block + b"\n")
        lines = prefixes.mark_continuations(lines)
        if b"\r" in lines:
            lines = lines.replace(b"\r\n", b"\n")
        lines = _collapse_redraws(unwrap_json(strip_stamps(gh_prefix.strip(lines))))
        # A note inside a line is shown as a cut, so that a quote's pieces still stand in the raw log.
        lines = lines[1:].replace(NOTE, ELLIPSIS)
        if ended or not lines.isspace():
            yield _cut_long_lines(lines, _KEEP_TO_REDACT)


def _collapse_redraws(lines: bytes) -> bytes:
    lines = separate_marks(lines)
    parts: list[bytes] = []
    at = 0
    while (found := lines.find(b"\r", at)) >= 0:
        start, end = lines.rfind(b"\n", 0, found) + 1, lines.index(b"\n", found)
        parts += lines[at:start], _collapse(lines[start:end].rstrip(b"\r"))
        at = end
    return b"".join([*parts, lines[at:]])


def _collapse(line: bytes) -> bytes:
    if b"\r" not in line:
        return line
    marks, drawn = last_drawn(line)
    drawn = strip_leading_stamps(drawn)
    if (command := _COMMAND.match(line)) and not _COMMAND.match(drawn):
        drawn = command[0] + drawn
    return b" ".join([*marks, drawn] if drawn else marks)


def _cut_long_lines(block: bytes, keep: int) -> bytes:
    parts: list[bytes] = []
    copied = at = 0
    # Leaps to the last newline within reach, so short lines are never looked at one by one.
    while at + 2 * keep < len(block):
        end = block.rfind(b"\n", at, at + 2 * keep)
        if end < 0:
            end = block.index(b"\n", at)
            parts += block[copied:at], cut_middle(block[at:end], keep)
            copied = end
        at = end + 1
    return b"".join([*parts, block[copied:]]) if parts else block
