"""Finds the client that writes to a service. Each calls `before_write` first, which raises if the lease is lost."""

from collections.abc import Callable

from tailplane.facts.changes import WorkItemProposed
from tailplane.facts.ci import CiRun
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.facts.intent import ItemAddress
from tailplane.facts.people import Credential
from tailplane.forges.http import Api, Missing
from tailplane.forges.items.item import TITLE_CHARS, ItemWriter, listed, usual_name
from tailplane.forges.protocols import Check, Posted, Poster, Target
from tailplane.forges.refusals import write_refusals
from tailplane.forges.registry import ci_service, service_class, tracker_of
from tailplane.forges.service import Forge, TrackerService
from tailplane.reports.prose import inert_line

_MOST_LABELS, _LABEL_CHARS = 20, 50


def poster_for(run: CiRun, before_write: Callable[[], None] = lambda: None) -> Poster:
    service = ci_service(run.host)
    if not (token := service.token()):
        raise ServiceError(f"Posting to {run.host} needs a token that may write there; set {service.token_variable}.")
    return service.poster(token, run, before_write)


def post_result(home: ItemAddress, target: Target, check: Check, before_write: Callable[[], None]) -> Posted:
    """Post a flight's result on a commit that no CI run names."""
    forge = tracker_of(home)
    assert isinstance(forge, Forge)
    api, token = _open_api(forge, home, forge.status_access, before_write)
    try:
        return forge.post_result(api, token, target, check)
    except Missing:
        raise BadInput(
            f"{home.host} does not show commit {target.commit[:12]} of {home.project} to the token from {token.name}; "
            "push it, or check the token's access."
        ) from None


def writer_for(place: ItemAddress, before_write: Callable[[], None]) -> ItemWriter:
    service = tracker_of(place)
    return service.writer(*_open_api(service, place, service.item_access, before_write), place.project)


def check_values(place: ItemAddress | None, proposal: WorkItemProposed) -> None:
    """Raise `BadInput` for a value that is known to be invalid without a request. The message quotes no value."""
    service = service_class(place.tracker) if place else TrackerService
    assert issubclass(service, TrackerService)
    for field, value in proposal.fields.items():
        name, labels = usual_name(field), listed(value)
        if name == "title" and not 0 < len(inert_line(value)) <= TITLE_CHARS:
            raise BadInput(f"A title holds 1 to {TITLE_CHARS} characters: write one that fits.")
        if name == "labels" and (not 0 < len(labels) <= _MOST_LABELS or max(map(len, labels)) > _LABEL_CHARS):
            raise BadInput(f"Give 1 to {_MOST_LABELS} labels, each of at most {_LABEL_CHARS} characters.")
        service.check_value(name, value)


def _open_api(
    service: TrackerService, place: ItemAddress, needs: str, before_write: Callable[[], None]
) -> tuple[Api, Credential]:
    tracker = service.tracker()
    if not (credentials := tracker.credentials()):
        raise ServiceError(f"Writing to {place.host} needs a token with {needs}; set {service.token_variable}.")
    api, token = tracker.api, credentials[0]
    remedy = "check each value, and the fields that the project requires"
    api.explain, api.before_write = write_refusals(api.explain, token, needs, place.project, remedy), before_write
    return api, token
