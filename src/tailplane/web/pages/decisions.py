"""A person's answer to a gate, a question or a flight that is stuck. A refusal gives back what they typed."""

import re
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import AfterValidator, BaseModel

from tailplane.facts.errors import BadInput, Forbidden, ServiceError
from tailplane.flights.service import ServerService
from tailplane.web.access import Signed
from tailplane.web.rendering import page
from tailplane.web.site import Here, Site

router = APIRouter(prefix="/inbox/{flight}", include_in_schema=False)

# A browser reads `//host` and `/\host` as another site, and drops tabs and newlines before it looks.
_ON_THIS_SITE = re.compile(r"/(?![/\\])[!-~]*")


class Typed(BaseModel):
    back: Annotated[str, AfterValidator(lambda path: path if _ON_THIS_SITE.fullmatch(path) else "/inbox")] = "/inbox"
    text: Annotated[str, AfterValidator(lambda text: text.replace("\r\n", "\n"))] = ""
    changed: str = ""


class AtGate(Typed):
    obligation: str
    shown: str
    decision: Literal["approve", "reject"]


class Reply(Typed):
    attempt: int
    changed_nothing: bool = False

    def paths(self) -> list[str] | None:
        paths = [line.strip() for line in self.changed.splitlines() if line.strip()]
        if paths and self.changed_nothing:
            raise BadInput("You list changed files and also say that none was changed: keep one or the other.")
        return [] if self.changed_nothing else paths or None


class Steer(Typed):
    attempt: int
    decision: Literal["resume", "fresh", "stop"]


@router.post("/gate")
def decide(request: Request, site: Here, person: Signed, flight: int, form: Annotated[AtGate, Form()]) -> Response:
    try:
        site.service(person).decide(flight, form.obligation, form.text, form.shown, approved=form.decision == "approve")
    except (BadInput, ServiceError) as error:
        return _refused(request, site.service(person), flight, form, error)
    return _done(site, flight, form)


@router.post("/answer")
def answer(request: Request, site: Here, person: Signed, flight: int, form: Annotated[Reply, Form()]) -> Response:
    try:
        site.service(person).answer(flight, form.text, form.paths(), attempt=form.attempt)
    except (BadInput, ServiceError) as error:
        return _refused(request, site.service(person), flight, form, error)
    return _done(site, flight, form)


@router.post("/steer")
def steer(request: Request, site: Here, person: Signed, flight: int, form: Annotated[Steer, Form()]) -> Response:
    service = site.service(person)
    try:
        if form.decision == "stop":
            service.stop(flight, form.text, attempt=form.attempt)
        else:
            carrying = service.resume(flight, form.text, fresh=form.decision == "fresh", attempt=form.attempt)
            if carrying != flight:
                return _done(site, carrying, Typed(back=f"/flights/{carrying}"))
    except (BadInput, ServiceError) as error:
        return _refused(request, site.service(person), flight, form, error)
    return _done(site, flight, form)


def _done(site: Site, flight: int, form: Typed) -> Response:
    site.carrier.attend(flight)
    return RedirectResponse(form.back, 303)


def _refused(
    request: Request, service: ServerService, flight: int, form: AtGate | Reply | Steer, error: Exception
) -> Response:
    """The form is offered again while what it answers is still open to this person."""
    standing = service.store.records.standing(flight)
    gate = view = None
    if isinstance(form, AtGate):
        gates = [] if isinstance(error, Forbidden) else service.gates(flight)
        gate = next((one for one in gates if one.obligation == form.obligation), None)
    elif standing.waiting in ("question", "person", "halted"):
        now = service.view(flight)
        takes_a_reply = now.waiting == "question" or now.stage == "ready"
        view = now if now.attempts == form.attempt and takes_a_reply == isinstance(form, Reply) else None
    status = 403 if isinstance(error, Forbidden) else 400 if isinstance(error, BadInput) else 503
    about = {"flight": flight, "intent": standing.intent, "gate": gate, "view": view}
    return page(request, "refused.html", status, why=str(error), back=form.back, typed=form.model_dump(), **about)
