"""Locating a ticket by itself, with no flight and no store."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tailplane.code.checkout import find_checkout
from tailplane.code.renames import recent_names
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.facts.places import Located
from tailplane.flights.intents.tickets import item_text
from tailplane.locate import locate
from tailplane.locate.redacting import redacted
from tailplane.logs.redaction import Redactor
from tailplane.rules.scopes import hides
from tailplane.rules.secret_files import is_secret_file
from tailplane.settings import locate_cache


class Locating(NamedTuple):
    commit: str
    located: Located
    notice: str | None


def locate_item(
    written: str, repo: Path | None, paths: Sequence[str], top: int, redactor: Redactor, hidden: Sequence[str] = ()
) -> Locating:
    checkout = find_checkout(repo or Path.cwd())
    if checkout is None:
        raise BadInput(f"{repo or 'This folder'} is not a git checkout: point --repo at one.")
    commit = checkout.resolve("HEAD")
    if commit is None:
        raise BadInput(f"{checkout.root} has no commits, and only a commit is read: commit its files first.")
    text = item_text(written, repo, redactor)
    renamed: set[str] = set()
    with suppress(BadInput, ServiceError):
        renamed = recent_names(checkout.root, commit, is_secret_file)

    def visible(path: str) -> bool:
        return not (is_secret_file(path) or path in renamed or (hidden and hides(hidden, path)))

    located = locate(checkout.root, commit, text, locate_cache(), paths=paths, top=top, visible=visible)
    return Locating(commit, redacted(located, redactor.redact), checkout.uncommitted_notice())
