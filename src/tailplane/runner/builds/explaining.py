"""Ties a first pass to the repository's own paths and lines, and to what the team already knows."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TypeVar

from tailplane.attribution.links import path_and_line
from tailplane.code.owners import owners_in
from tailplane.code.paths import PathMap
from tailplane.code.repository import Repository
from tailplane.facts.claim import Claim
from tailplane.facts.context import FirstPass
from tailplane.facts.diagnosis import Citation, Failure
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.logs.advice import suggest_fix
from tailplane.logs.redaction import Redactor
from tailplane.rules.known_failures import KNOWN_FAILURES, KnownFailures
from tailplane.rules.loading.reading import read_document
from tailplane.runner.journal import Journal

LINE_CHARS = 400
FAILURES_QUOTED = 5

Found = TypeVar("Found")


def with_real_paths(first_pass: FirstPass, repository: Repository | None, journal: Journal) -> FirstPass:
    if repository is None or not any(failure.locations for failure in first_pass.failures):
        return first_pass
    try:
        resolve = cache(PathMap(repository.paths()).resolve)
    except (BadInput, ServiceError) as error:
        journal.notice(f"The source could not be read. {error}")
        return first_pass

    def real(locations: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, map(resolve, locations)))) or locations

    def mapped(failure: Failure) -> Failure:
        instances = tuple(each.model_copy(update={"locations": real(each.locations)}) for each in failure.instances)
        return failure.model_copy(update={"locations": real(failure.locations), "instances": instances})

    failures, diagnosis = tuple(map(mapped, first_pass.failures)), first_pass.diagnosis
    if diagnosis.fix == suggest_fix(first_pass.failures[0]):
        diagnosis = diagnosis.model_copy(update={"fix": suggest_fix(failures[0])})
    return first_pass.model_copy(update={"diagnosis": diagnosis, "failures": failures})


def with_source_quoted(first_pass: FirstPass, repository: Repository | None, redactor: Redactor) -> FirstPass:
    """Quote the source of the first few causes. Call it after they are ordered."""
    if repository is None or not any(failure.locations for failure in first_pass.failures):
        return first_pass
    try:
        paths = set(repository.paths())
    except (BadInput, ServiceError):
        return first_pass  # Mapping the paths has said so.
    failures = list(first_pass.failures)
    for at, failure in enumerate(failures[:FAILURES_QUOTED]):
        own = [(path, n) for path, n in map(path_and_line, failure.locations) if n and path in paths]
        failures[at] = failure.model_copy(update={"evidence": failure.evidence + _quote(own, repository, redactor)})
    source_lines = tuple(citation for citation in failures[0].evidence if citation.source != "log")
    diagnosis = first_pass.diagnosis.model_copy(update={"evidence": first_pass.diagnosis.evidence + source_lines})
    return first_pass.model_copy(update={"diagnosis": diagnosis, "failures": tuple(failures)})


def _quote(places: list[tuple[str, int]], repository: Repository, redactor: Redactor) -> tuple[Citation, ...]:
    for path, n in places:
        # A file that is binary, huge or out of reach only costs the quote.
        with suppress(BadInput, ServiceError):
            lines = redactor.redact(repository.read(path)).split("\n")
            if n <= len(lines) and (text := lines[n - 1].rstrip()):
                quote = text if len(text) <= LINE_CHARS else text[:LINE_CHARS] + "…"
                return (Citation(source=path, first=n, last=n, quote=quote),)
    return ()


def add_team_knowledge(
    first_pass: FirstPass, claim: Claim, repository: Repository | None, journal: Journal
) -> FirstPass:
    if not first_pass.failures:
        return first_pass

    def optional(read: Callable[[Repository], Found], what: str) -> Found | None:
        try:
            return read(repository) if repository else None
        except (BadInput, ServiceError) as error:
            journal.notice(f"{what} could not be used. {error}")
            return None

    seen = journal.recall([failure.fingerprint for failure in first_pass.failures])
    known = optional(_known_failures, "The team's known failures")
    owners = optional(owners_in, "CODEOWNERS")
    failures = []
    for failure in first_pass.failures:
        path = next((cited.source for cited in failure.evidence if cited.is_of_a_file), None)
        path = path or _first_in(repository, failure.locations) if owners else None
        knowledge = {
            "seen": seen.get(failure.fingerprint),
            "advice": known.advice_for(failure) if known else None,
            "owners": owners.of(path) if owners and path else (),
        }
        failures.append(failure.model_copy(update=knowledge))
    return first_pass.model_copy(update={"failures": tuple(failures)})


def _known_failures(repository: Repository) -> KnownFailures | None:
    try:
        trusted = repository.at_default_branch()
    except (BadInput, ServiceError):
        # Most repositories have no such list, and need not hear that it could not be read.
        if KNOWN_FAILURES in repository.paths():
            raise
        return None
    if KNOWN_FAILURES not in trusted.paths():
        return None
    return read_document(trusted.read(KNOWN_FAILURES).encode(), KNOWN_FAILURES, KnownFailures)


def _first_in(repository: Repository | None, locations: tuple[str, ...]) -> str | None:
    paths = set(repository.paths()) if repository else set()
    return next((path for path, _ in map(path_and_line, locations) if path in paths), None)
