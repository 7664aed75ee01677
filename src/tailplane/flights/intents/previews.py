"""A ticket's places and a log's window, worked out with no flight and no store."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tailplane.code.checkout import find_checkout
from tailplane.code.renames import recent_names
from tailplane.facts.context import FirstPass, Located
from tailplane.facts.diagnosis import Line
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.flights.intents.files import opened_logs
from tailplane.flights.intents.tickets import item_text
from tailplane.locate import locate
from tailplane.locate.ranking import redacted
from tailplane.logs.reading.cleaning import clean
from tailplane.logs.redaction import Redactor
from tailplane.logs.scan import scan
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


def window_of(source: str, baseline: str | None, chars: int, redactor: Redactor) -> tuple[str | None, list[Line]]:
    """The job and its window. Of the jobs in a zip, the one with the clearest failure."""

    def passing_blocks(source: str, job: str | None) -> Iterator[bytes]:
        with opened_logs(source) as logs:
            for log in [log for log in logs if log.job == job] or logs:
                yield from clean(log.chunks, redactor)

    with opened_logs(source) as logs:
        scans = (
            (log.job, scan(clean(log.chunks, redactor), passing_blocks(baseline, log.job) if baseline else None))
            for log in logs
        )
        job, best = next(scans) if len(logs) == 1 else max(scans, key=lambda scanned: _clarity(scanned[1].first_pass()))
    return job, best.window(chars)


def _clarity(first_pass: FirstPass) -> float:
    return first_pass.diagnosis.confidence if first_pass.failures else -1
