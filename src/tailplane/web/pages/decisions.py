"""A person's answer to a gate, a question or a flight that is stuck. A refusal gives back what they typed."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response
from pydantic import AfterValidator, BaseModel

from tailplane.facts.errors import BadInput, Forbidden, ServiceError
from tailplane.facts.lifecycle import Ended, GateAnswered, Rerun
from tailplane.facts.record import current_attempt, every, newest
from tailplane.flights.service import ServerService
from tailplane.reports.markdown import report_as_finding
from tailplane.web.access import Signed
from tailplane.web.errors import OWN_PATH
from tailplane.web.pages.outcomes import confirmed
from tailplane.web.rendering import page
from tailplane.web.site import Here, Site

router = APIRouter(prefix="/inbox/{flight}")


class Typed(BaseModel):
    back: Annotated[str, AfterValidator(lambda path: path if OWN_PATH.fullmatch(path) else "/inbox")] = "/inbox"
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
    return _take(request, site, site.service(person), flight, form)


@router.post("/answer")
def answer(request: Request, site: Here, person: Signed, flight: int, form: Annotated[Reply, Form()]) -> Response:
    return _take(request, site, site.service(person), flight, form)


@router.post("/steer")
def steer(request: Request, site: Here, person: Signed, flight: int, form: Annotated[Steer, Form()]) -> Response:
    return _take(request, site, site.service(person), flight, form)


def _take(request: Request, site: Site, service: ServerService, flight: int, form: AtGate | Reply | Steer) -> Response:
    try:
        if isinstance(form, AtGate):
            service.decide(flight, form.obligation, form.text, form.shown, approved=form.decision == "approve")
        elif isinstance(form, Reply):
            service.answer(flight, form.text, form.paths(), attempt=form.attempt)
        elif form.decision == "stop":
            service.stop(flight, form.text, attempt=form.attempt)
        else:
            carrying = service.resume(flight, form.text, fresh=form.decision == "fresh", attempt=form.attempt)
            if carrying != flight:
                return confirmed(site, carrying)
    except (BadInput, ServiceError) as error:
        if not _is_recorded(service, flight, form):
            return _refused(request, service, flight, form, error)
    return confirmed(site, flight, form.back)


def _is_recorded(service: ServerService, flight: int, form: AtGate | Reply | Steer) -> bool:
    """Whether this person has already done just this, as when a form is sent twice."""
    facts = [entry.fact for entry in service.entries(flight)]
    name, text = service.person().name, service.redacted(form.text)
    if isinstance(form, AtGate):
        approved = form.decision == "approve"
        answer = GateAnswered(obligation=form.obligation, approved=approved, by=name, reason=text, shown=form.shown)
        return answer in current_attempt(facts)
    if isinstance(form, Steer) and form.decision == "stop":
        ended = newest(facts, Ended)
        return ended is not None and ended.ending == "grounded" and text in ended.reason
    if 0 < form.attempt <= len(reruns := every(facts, Rerun)):
        return (reruns[form.attempt - 1].by, reruns[form.attempt - 1].note) == (name, text)
    return isinstance(form, Reply) and bool(text.strip()) and report_as_finding(text) in current_attempt(facts)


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
    return page(
        request,
        "refused.html",
        status,
        why=service.redacted(str(error)),
        back=form.back,
        typed=form.model_dump(),
        **about,
    )
