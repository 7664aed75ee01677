"""A patch made readable for its approver, including the text in files that git calls binary."""

import codecs
import hashlib
import re
import zlib
from base64 import b85decode
from collections.abc import Callable
from difflib import unified_diff
from itertools import groupby, islice

from tailplane.reports.escaping import spelt_out

_BINARY = re.compile(r"^GIT binary patch\n((?:(?!diff --git ).*\n)*)", re.MULTILINE)
_INDEX = re.compile(r"^index [0-9a-f]+\.\.[0-9a-f]+(?: (\d+))?.*\n", re.MULTILINE)
_MODE = re.compile(r"^(new file|deleted file|new) mode (\d+)\n", re.MULTILINE)
_LINK = "A symbolic link: its text is the path that it points to.\n"
_MODE_NOTES = {
    ("new file", "100755"): "The new file is executable.\n",
    ("new", "100755"): "The file becomes executable.\n",
    ("new", "100644"): "The file is no longer executable.\n",
}
OPAQUE = "Binary content changed.\n"
_MOST_BYTES = 5_000_000
# Matching lines takes quadratic time at worst, so a longer stretch is shown as replaced whole.
_MOST_PAIRS = 25_000_000
_CONTEXT = 3
_HUNK = re.compile(r"(literal|delta) \d+\n((?:.+\n)+)\n")
_TEXT_RUN = re.compile(rb"[\t -~]{4,}")
_LINE = re.compile(r".*\n|.+")
_START = re.compile(r"(?<=[-+])\d+")


def readable_patch(patch: bytes) -> str:
    """All of the patch, with modes, links, binary content and unseen characters put so that they can be read."""
    # Of a link that is pointed elsewhere, only the index line says that it is one.
    text = _INDEX.sub(lambda found: _mode_note("", found[1]), patch.decode(errors="backslashreplace"))
    text = _MODE.sub(lambda found: found[0] + _mode_note(found[1], found[2]), text)
    return spelt_out(_BINARY.sub(lambda found: binary_change(found[1]), text))


def _mode_note(change: str, mode: str | None) -> str:
    return _LINK if mode == "120000" else _MODE_NOTES.get((change, mode or ""), "")


def redacted_patch(text: str, redact: Callable[[str], str]) -> str:
    """Each run of added lines is redacted alone, so that a secret which starts in old lines cannot mask new code."""
    lines = text.split("\n")
    old = iter(redact("\n".join(line[1:] for line in lines if line.startswith(("-", " ")))).split("\n"))
    shown: list[str] = []
    for sign, run in groupby(lines, lambda line: line[:1]):
        if sign == "+":
            shown += (f"+{line}" for line in redact("\n".join(line[1:] for line in run)).split("\n"))
        else:
            shown += (sign + next(old) if sign in ("-", " ") else redact(line) for line in run)
    return "\n".join(shown)


def binary_change(hunks: str) -> str:
    """Show the text in a binary change: one NUL makes git call a file binary, and must not hide code.

    `hunks` is what follows `GIT binary patch`: the new version, then the old.
    """
    versions = [_unpacked(rows) if form == "literal" else None for form, rows in _HUNK.findall(hunks)]
    new, old = (*versions, None, None)[:2]
    if new is None:
        return OPAQUE
    if old is None or not ((old and b"\0" not in old) or _is_text(new or old)):
        # A shell skips NULs, so they do not end a run of text.
        text = _text_within(
            (old or b"").replace(b"\0", b""), new.replace(b"\0", b""), "Only the new text in it is shown"
        )
        return f"{OPAQUE}Before: {_identity(old)}\nAfter: {_identity(new)}\n{text}"
    before, after = (_LINE.findall(data.decode(_encoding(data), "backslashreplace")) for data in (old, new))
    read_as = " to ".join(dict.fromkeys(_encoding(data).upper() for data in (old, new) if data))
    rows = (row if row.endswith("\n") else f"{row}\n\\ No newline at end of file\n" for row in _rows(before, after))
    # Two bytes at its start make any script read as UTF-16, in which its commands look like Chinese.
    as_bytes = _text_within(old, new, "Read as ASCII, it also gains") if _encoding(new) == "utf-16" else ""
    return f"Binary to git, read as {read_as}.\n{''.join(rows)}{as_bytes}"


def _identity(data: bytes | None) -> str:
    if data is None:
        return "too large to read here"
    return f"{len(data):,} bytes, SHA-256 {hashlib.sha256(data).hexdigest()}" if data else "nothing"


def _text_within(old: bytes, new: bytes, heading: str) -> str:
    known = set(_TEXT_RUN.findall(old))
    rows = "".join(f"text: {run.decode()}\n" for run in _TEXT_RUN.findall(new) if run not in known)
    return f"{heading}:\n{rows}" if rows else ""


def _unpacked(rows: str) -> bytes | None:
    """Decode one version of a binary file. None if it is too long, or cut short."""
    # Only the last row is padded, and zlib stops before the padding.
    unpacking = zlib.decompressobj()
    try:
        data = unpacking.decompress(b85decode("".join(row[1:] for row in rows.split())), _MOST_BYTES + 1)
    except (ValueError, zlib.error):
        return None
    return data if unpacking.eof else None


def _encoding(data: bytes) -> str:
    return "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8"


def _is_text(data: bytes) -> bool:
    try:
        data.decode(_encoding(data))
    except UnicodeDecodeError:
        return False
    return True


def _rows(old: list[str], new: list[str]) -> list[str]:
    same = _shared(old, new)
    skipped, tail = max(same - _CONTEXT, 0), max(_shared(old[same:][::-1], new[same:][::-1]) - _CONTEXT, 0)
    old, new = old[skipped : len(old) - tail], new[skipped : len(new) - tail]
    if len(old) * len(new) > _MOST_PAIRS:
        rows = [f"@@ -1,{len(old)} +1,{len(new)} @@\n", *(f"-{row}" for row in old), *(f"+{row}" for row in new)]
    else:
        rows = list(islice(unified_diff(old, new, n=_CONTEXT), 2, None))
    return [_START.sub(lambda start: str(int(start[0]) + skipped), row) if row[0] == "@" else row for row in rows]


def _shared(one: list[str], other: list[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((count for count, (left, right) in pairs if left != right), min(len(one), len(other)))
