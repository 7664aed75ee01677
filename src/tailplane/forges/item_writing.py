"""What is asked of a tracker in order to change it."""

from collections.abc import Mapping
from datetime import datetime
from typing import Protocol

Fields = Mapping[str, str]
TITLE_CHARS = 250


class ItemWriter(Protocol):
    """Each step looks before it writes, so give it to `look_then_write`. Values are a model's, and are made inert.

    A `mark` is left on what is added, to know it by. Nobody else can guess it before it is written.
    No tracker can make a write conditional, so what is added is looked for again, and a double is taken back.
    """

    def url_of(self, item: str) -> str: ...

    def check(self, item: str | None, fields: Fields) -> None:
        """Raise what can be foreseen of setting these on the item, or on a new one."""

    def set_fields(self, item: str, fields: Fields) -> None: ...

    def comment(self, item: str, text: str, mark: str) -> None: ...

    def create(self, fields: Fields, mark: str, since: datetime) -> str:
        """The new item's id. An earlier try cannot have been before `since`."""


def usual_name(field: str) -> str:
    name = field.casefold()
    return {"summary": "title", "body": "description"}.get(name, name)


def listed(value: str) -> list[str]:
    return list(dict.fromkeys(filter(None, (" ".join(one.split()) for one in value.split(",")))))
