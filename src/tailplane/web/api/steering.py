"""What a person can do to a flight. Each route answers at once, and the flight goes on in the server."""

from tailplane.reports.gates import Gate
from tailplane.reports.view import FlightView
from tailplane.web.api.routing import Known, Service, api_router
from tailplane.web.api.shapes import Decision, Note, Reason, Reply
from tailplane.web.site import Here, Site

router = api_router("steering")

_NO_REASON, _NO_NOTE = Reason(), Note()


@router.post("/flights/{flight}/stop")
def stop(site: Here, service: Service, known: Known, body: Reason = _NO_REASON) -> FlightView:
    """End an open flight. It keeps its trace, and leaves no result."""
    service.stop(known.flight, body.reason)
    return _attended(site, service, known.flight)


@router.post("/flights/{flight}/withdraw")
def withdraw(site: Here, service: Service, known: Known, body: Reason = _NO_REASON) -> FlightView:
    """Take back a flight before any work is done on it."""
    service.withdraw(known.flight, body.reason)
    return _attended(site, service, known.flight)


@router.post("/flights/{flight}/resume")
def resume(site: Here, service: Service, known: Known, body: Note = _NO_NOTE) -> FlightView:
    """Give a flight that was not accepted a new attempt, or try a failed landing again.

    One that failed or was stopped with edits made carries on as a new flight, which is the one returned.
    """
    flight = service.resume(known.flight, body.note, fresh=body.fresh)
    return _attended(site, service, flight)


@router.post("/flights/{flight}/answer")
def answer(site: Here, service: Service, known: Known, body: Reply) -> FlightView:
    """Answer the agent's question, or report on work that was a person's to do."""
    service.answer(known.flight, body.text, body.changed)
    return _attended(site, service, known.flight)


@router.post("/flights/{flight}/dispute")
def dispute(service: Service, known: Known, body: Reason) -> FlightView:
    """Record that a flight's finding is wrong. Later flights are told why."""
    service.dispute(known.flight, body.reason)
    return service.view(known.flight)


@router.get("/gates")
def list_gates(service: Service) -> list[Gate]:
    """Every decision that waits on a person, oldest first."""
    return service.gates(None)


@router.get("/flights/{flight}/gates")
def list_gates_of_flight(service: Service, known: Known) -> list[Gate]:
    return service.gates(known.flight)


@router.post("/flights/{flight}/approve")
def approve(site: Here, service: Service, known: Known, body: Decision) -> FlightView:
    """Refused if the work is no longer the one that was shown."""
    service.decide(known.flight, body.obligation, body.reason, body.shown, approved=True)
    return _attended(site, service, known.flight)


@router.post("/flights/{flight}/reject")
def reject(site: Here, service: Service, known: Known, body: Decision) -> FlightView:
    """Needs a reason. The flight then waits to be resumed or stopped."""
    service.decide(known.flight, body.obligation, body.reason, body.shown, approved=False)
    return _attended(site, service, known.flight)


def _attended(site: Site, service: Service, flight: int) -> FlightView:
    site.carrier.attend(flight)
    return service.view(flight)
