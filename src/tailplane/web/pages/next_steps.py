"""What an ended flight's page can start: the same work again, a proof or a repair."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Request, Response

from tailplane.facts.errors import BadInput
from tailplane.facts.lifecycle import Continued
from tailplane.facts.record import newest
from tailplane.flights.requests.follow_ups import other_experiments
from tailplane.flights.service import ServerService
from tailplane.reports.view import FlightView
from tailplane.settings import NO_MODEL
from tailplane.web.access import Signed
from tailplane.web.pages.outcomes import confirmed
from tailplane.web.rendering import page
from tailplane.web.site import Here

router = APIRouter(prefix="/flights/{flight}")

_KINDS = {"Prove": "prove", "Fix": "fix"}


def next_steps_of(service: ServerService, view: FlightView) -> dict[str, Any]:
    """What `run_again.html` and `follow_up.html` need, but for `view`. No export has these."""
    if not view.ending:
        return {"models": None, "follow_ups": [], "experiments": []}
    flight, is_proved = view.flight, _has_nothing_to_prove(view)
    found_no_failure = view.diagnosis and not view.failures
    worthwhile = [] if found_no_failure else ["Fix"] if is_proved else ["Prove", "Fix"]
    follow_ups = [step for step in worthwhile if service.may_follow_up(flight, _KINDS[step])]
    return {
        "models": service.models_to_run_again(flight),
        "follow_ups": follow_ups,
        "is_proved": is_proved,
        "experiments": list(other_experiments(service.store, view)) if view.diagnosis else [],
    }


def _has_nothing_to_prove(view: FlightView) -> bool:
    proofs = [failure.proof for failure in view.failures]
    return bool(proofs) and all(proof and proof.confirmed and not proof.is_in_doubt for proof in proofs)


@router.get("/next-steps")
def next_steps(request: Request, site: Here, person: Signed, flight: int) -> Response:
    """For a page that watched the flight end."""
    service = site.service(person)
    view = service.view(flight)
    return page(request, "flight/next_steps.html", view=view, **next_steps_of(service, view))


@router.post("/again")
def run_again(
    site: Here,
    person: Signed,
    flight: int,
    model: Annotated[str, Form(max_length=300)] = "",
    text: Annotated[str, Form()] = "",
    fresh: Annotated[bool, Form()] = False,
) -> Response:
    service, note = site.service(person), text.replace("\r\n", "\n")
    try:
        return confirmed(site, service.run_again(flight, model or None, note, fresh=fresh))
    except BadInput:
        # A form that is sent twice leads to the flight that it opened.
        continued = newest([entry.fact for entry in service.entries(flight)], Continued)
        opened = continued and site.store.records.opening(continued.flight)
        if not (continued and opened and opened.continues and opened.continues.by == person.name):
            raise
        said = [words for _, words in opened.continues.said]
        if model not in ("", opened.model or NO_MODEL) or (note and site.redacted(note) not in said):
            raise
        return confirmed(site, continued.flight)


@router.post("/follow-up")
def follow_up(
    site: Here,
    person: Signed,
    flight: int,
    step: Annotated[Literal["Prove", "Fix"], Form()],
    base: Annotated[str, Form(max_length=300)] = "",
    runs: Annotated[int | None, Form(ge=1, le=2**31)] = None,
) -> Response:
    return confirmed(site, site.service(person).follow_up(flight, _KINDS[step], base.strip() or None, runs))
