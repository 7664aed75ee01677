"""Ties a first pass to the repository: real paths, and the lines that they point at."""

import re
from contextlib import suppress
from functools import cache

from tailplane.code.paths import PathMap
from tailplane.code.repository import Repository
from tailplane.facts.context import FirstPass
from tailplane.facts.diagnosis import Citation, Failure
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.logs.advice import suggest_fix
from tailplane.logs.redaction import Redactor
from tailplane.runner.journal import Journal

AT_LINE = re.compile(r"(.+?):(\d+)(?::\d+)?")
LINE_CHARS = 400
FAILURES_QUOTED = 5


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
    """For the first causes, so it follows their ordering."""
    if repository is None or not any(failure.locations for failure in first_pass.failures):
        return first_pass
    try:
        paths = set(repository.paths())
    except (BadInput, ServiceError):
        return first_pass  # Mapping the paths has said so.
    failures = list(first_pass.failures)
    for at, failure in enumerate(failures[:FAILURES_QUOTED]):
        own = tuple(place for place in failure.locations if (found := AT_LINE.fullmatch(place)) and found[1] in paths)
        failures[at] = failure.model_copy(update={"evidence": failure.evidence + _quote(own, repository, redactor)})
    source_lines = tuple(citation for citation in failures[0].evidence if citation.source != "log")
    diagnosis = first_pass.diagnosis.model_copy(update={"evidence": first_pass.diagnosis.evidence + source_lines})
    return first_pass.model_copy(update={"diagnosis": diagnosis, "failures": tuple(failures)})


def _quote(locations: tuple[str, ...], repository: Repository, redactor: Redactor) -> tuple[Citation, ...]:
    for at in filter(None, map(AT_LINE.fullmatch, locations)):
        path, n = at[1], int(at[2])
        # A file that is binary, huge or out of reach only costs the quote.
        with suppress(BadInput, ServiceError):
            lines = redactor.redact(repository.read(path)).split("\n")
            if 0 < n <= len(lines) and (text := lines[n - 1].rstrip()):
                quote = text if len(text) <= LINE_CHARS else text[:LINE_CHARS] + "…"
                return (Citation(source=path, first=n, last=n, quote=quote),)
    return ()
