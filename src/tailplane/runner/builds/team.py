"""What the team already knows of a failure: earlier sightings, written advice, and who owns the file."""

from collections.abc import Callable
from typing import TypeVar

from tailplane.code.owners import owners_in
from tailplane.code.repository import Repository
from tailplane.facts.claim import Claim
from tailplane.facts.context import FirstPass
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.rules.known_failures import KNOWN_FAILURES, KnownFailures
from tailplane.rules.loading.reading import read_document
from tailplane.runner.journal import Journal

Read = TypeVar("Read")


def add_team_knowledge(
    first_pass: FirstPass, claim: Claim, repository: Repository | None, journal: Journal
) -> FirstPass:
    if not first_pass.failures:
        return first_pass

    def optional(read: Callable[[Repository], Read], what: str) -> Read | None:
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
    return next((path for location in locations if (path := location.split(":")[0]) in paths), None)
