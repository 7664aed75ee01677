"""The rules' history as edits: what was put in force together, and how each document changed."""

from difflib import unified_diff
from itertools import groupby
from typing import NamedTuple

from tailplane.flights.rulebook.in_force import rule_history
from tailplane.rules.loading.parsing import file_of
from tailplane.store.home import Store
from tailplane.store.rule_versions import Version


class Edit(NamedTuple):
    version: Version
    diff: str


def rule_edits(store: Store, skip: int, limit: int) -> tuple[list[list[Edit]], int]:
    """Some of the changes, newest first, and how many there are in all."""
    versions = rule_history(store)
    texts = {(one.repository, one.document, one.version): one.text for one in versions}
    changes = [list(together) for _, together in groupby(versions, lambda one: (one.at, one.repository))]
    return [
        [Edit(one, _diff(one, texts.get((one.repository, one.document, one.version - 1)))) for one in change]
        for change in changes[skip : skip + limit]
    ], len(changes)


def _diff(new: Version, old: str | None) -> str:
    file = file_of(new.document)
    lines = unified_diff((old or "").splitlines(), (new.text or "").splitlines(), f"a/{file}", f"b/{file}", lineterm="")
    return "\n".join(lines)
