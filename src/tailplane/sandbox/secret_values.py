"""The values in a tree's secret files, which tests may read and their output must not show."""

import json
import os
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from urllib.parse import quote, unquote

import webencodings

from tailplane.logs.redaction import MARKER

_SHORTEST = 6
_SHORTEST_PASSWORD = 4
_SECRET_NAME = re.compile(r"pass|pwd|secret|token|key|auth|credential|salt|(?<![a-z])pin(?![a-z])", re.IGNORECASE)
# Common values that are no secret. Masking them would make errors unreadable.
_ORDINARY = re.compile(
    r"true|false|none|null|yes|off|\d{1,5}|production|development|staging|testing|test|default|enabled|disabled|warning"
    r"|password|username|postgres(?:ql)?|sqlite3?|utf-?8|(?:https?://)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0)(?::\d+)?/?"
    r"|\$\{?\w+\}?|-----[A-Z ]+-----|[\W_]*",
    re.IGNORECASE,
)
_QUOTED = r""""(?:[^"\\]|\\.)*+"|'[^']*+'"""
_SETTING = re.compile(r"""\s*+(?:export |- )?["']?(?P<name>[\w./@-]++(?::_\w++)?)["']?\s*+[=:]\s*+(?P<value>.*)""")
_STRING = re.compile(rf"(?P<text>{_QUOTED})(?P<is_name>\s*+[=:])?")
_INNER = re.compile(r"://[^:/@\s]*+:([^@\s]++)@|\b(?:password|pwd|token|key)[= ]\s*+([^;&\s]++)|>([^<>]++)</", re.I)
# pytest and others shorten a long value to its two ends.
_CUT = re.compile(rb"\.\.\.|\xe2\x80\xa6")
_LONGEST_END = 200


def values_in(tree: Path, is_secret: Callable[[str], bool]) -> set[bytes]:
    """The secret files' values, each as written and as JSON, Python and a URL would print it."""
    paths = [str(Path(parent, name).relative_to(tree)) for parent, _, names in os.walk(tree) for name in names]
    # A setting such as the application's name is in its paths too, and a traceback needs those.
    public = "\n".join(paths)
    values = set()
    for file in (tree / path for path in paths if is_secret(path) and not (tree / path).is_symlink()):
        text: str = webencodings.decode(file.read_bytes(), "utf-8")[0]
        if "\0" not in text:
            values |= {value for line in text.splitlines() for value in _values_of(line.strip(), public)}
    forms = (form for one in values for form in (one, json.dumps(one)[1:-1], repr(one)[1:-1], quote(one, safe="")))
    return {form.encode() for form in forms}


def masked(output: bytes, values: Collection[bytes]) -> bytes:
    marker = MARKER.encode()
    for value in sorted(values, key=len, reverse=True):
        if len(value) >= _SHORTEST:
            output = output.replace(value, marker)
        else:
            output = re.sub(rb"(?<![A-Za-z0-9])%b(?![A-Za-z0-9])" % re.escape(value), marker, output)
    return _without_ends(output, values) if values and _CUT.search(output) else output


def _values_of(line: str, public: str) -> Iterator[str]:
    # A line that was commented out often holds a value that still works.
    setting = _SETTING.fullmatch(line.lstrip("#; "))
    if line.startswith(("#", ";", "[")) and not setting:
        return
    strings = [found["text"][1:-1] for found in _STRING.finditer(line) if not found["is_name"]]
    inner = [value for found in _INNER.findall(line) for value in found if value]
    if not strings and line.count(":") >= 4:
        # As in `host:5432:database:user:password`.
        inner.append(line.split(":", 4)[4])
    found = [*strings, *(part for text in strings for part in text.split("\\n")), *inner, *map(unquote, inner)]
    if not setting:
        found += [line, *([] if strings else line.split(","))]
    elif not (value := setting["value"]).startswith(("{", "[")):
        found.append(value := value.partition(" #")[0].strip().rstrip(",").strip("\"'"))
        # A key's last line ends in the `=` of base64.
        found += [line] if "=" in line and not value.strip("=") and (value or not line.isupper()) else []
    for value in found:
        if value in inner or (setting and _SECRET_NAME.search(setting["name"])):
            if len(value) >= _SHORTEST_PASSWORD and (value.isdigit() or not _ORDINARY.fullmatch(value)):
                yield value
        elif len(value) >= _SHORTEST and not _ORDINARY.fullmatch(value) and value not in public:
            yield value


def _without_ends(output: bytes, values: Collection[bytes]) -> bytes:
    """Mask what is left of a value that a tool shortened with an ellipsis."""
    sizes = range(_SHORTEST, _LONGEST_END)
    starts = {value[:size] for value in values for size in sizes[: len(value)]} - {b""}
    ends = {value[-size:] for value in values for size in sizes[: len(value)]} - {b""}
    pieces, cuts = _CUT.split(output), _CUT.findall(output)
    for number in range(len(cuts)):
        before, after = pieces[number : number + 2]
        if size := max((size for size in sizes[: len(before)] if before[-size:] in starts), default=0):
            pieces[number] = before[:-size] + MARKER.encode()
        if size := max((size for size in sizes[: len(after)] if after[:size] in ends), default=0):
            pieces[number + 1] = MARKER.encode() + after[size:]
    return b"".join(piece + cut for piece, cut in zip(pieces, [*cuts, b""], strict=True))
