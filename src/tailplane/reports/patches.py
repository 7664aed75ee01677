"""A patch as a person reviews it."""

import re
from collections.abc import Callable
from itertools import groupby

from tailplane.reports.binary_changes import binary_change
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
