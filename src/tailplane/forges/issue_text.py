"""Fields, on a forge whose issues have no custom ones: each is a marked section at the end of the description."""

import re
from urllib.parse import quote

from tailplane.facts.errors import BadInput
from tailplane.forges.item_writing import Fields, usual_name
from tailplane.forges.items.item import OWN_MARK
from tailplane.reports.escaping import markdown_text
from tailplane.reports.prose import inert_markdown

BODY_CHARS = 65_000
_NATIVE = ("title", "description", "labels", "state")
_END = f"{OWN_MARK} end -->"
_SECTION = re.compile(rf"{OWN_MARK} field:(\S+) -->(?:(?!{OWN_MARK} field:).)*?{_END}", re.DOTALL)


def issue_text(text: str) -> str:
    """Not even in a code block can it hold one of tailplane's marks."""
    return fitting(inert_markdown(text).replace(OWN_MARK, OWN_MARK.replace(" ", "\u00a0")))


def mark_of(mark: str) -> str:
    return f"{OWN_MARK} {mark} -->"


def description_with(current: str, fields: Fields) -> str:
    """Only what the fields name is changed."""
    body = current
    for name, value in fields.items():
        if usual_name(name) == "description":
            body = "\n\n".join([issue_text(value), *(found[0] for found in _SECTION.finditer(body))])
    for name, value in fields.items():
        if usual_name(name) not in _NATIVE:
            key = quote(name.casefold(), safe="")
            section = f"{OWN_MARK} field:{key} -->\n\n## {markdown_text(name)}\n\n{issue_text(value)}\n\n{_END}"
            old = next((found for found in _SECTION.finditer(body) if found[1] == key), None)
            body = body[: old.start()] + section + body[old.end() :] if old else f"{body}\n\n{section}".lstrip("\n")
    return body if body == current else fitting(body)


def fitting(text: str) -> str:
    if len(text) > BODY_CHARS:
        raise BadInput(f"The text would be {len(text):,} characters, and an issue holds {BODY_CHARS:,}: shorten it.")
    return text
