"""What a person can do to a flight. Each route answers at once, and the flight goes on in the server."""

from tailplane.facts.people import Person
from tailplane.flights import findings, steering
from tailplane.flights.gates import answer_gate, gates_at, open_gates
from tailplane.reports.gates import Gate
from tailplane.reports.view import FlightView
from tailplane.web.access import Signed
from tailplane.web.api.routing import Known, api_router, view_of
from tailplane.web.api.shapes import Decision, Note, Reason, Reply
from tailplane.web.site import Here, Site

router = api_router("steering")

_NO_REASON, _NO_NOTE = Reason(), Note()


@router.post("/flights/{flight}/stop")
def stop(site: Here, person: Signed, known: Known, body: Reason = _NO_REASON) -> FlightView:
    """End an open flight. It keeps its trace, and leaves no result."""
    steering.stop(site.store, known.flight, person, site.redacted(body.reason))
    return _attended(site, known.flight)


@router.post("/flights/{flight}/withdraw")
def withdraw(site: Here, person: Signed, known: Known, body: Reason = _NO_REASON) -> FlightView:
    """Take back a flight before any work is done on it."""
    steering.withdraw(site.store, known.flight, person, site.redacted(body.reason))
    return _attended(site, known.flight)


@router.post("/flights/{flight}/resume")
def resume(site: Here, person: Signed, known: Known, body: Note = _NO_NOTE) -> FlightView:
    """Give a flight that was not accepted a new attempt, or try a failed landing again.

    One that failed or was stopped with edits made carries on as a new flight, which is the one returned.
    """
    # Only the carrier can tell that a runner has gone, and it takes such a lease back by itself.
    note = site.redacted(body.note)
    flight = steering.resume(site.store, known.flight, person, note, runner_is_gone=False, fresh=body.fresh)
    return _attended(site, flight)


@router.post("/flights/{flight}/answer")
def answer(site: Here, person: Signed, known: Known, body: Reply) -> FlightView:
    """Answer the agent's question, or report on work that was a person's to do."""
    changed = None if body.changed is None else [site.redacted(path) for path in body.changed]
    steering.answer(site.store, known.flight, person, site.redacted(body.text), changed)
    return _attended(site, known.flight)


@router.post("/flights/{flight}/dispute")
def dispute(site: Here, person: Signed, known: Known, body: Reason) -> FlightView:
    """Record that a flight's finding is wrong. Later flights are told why."""
    findings.dispute(site.store, known.flight, person, site.redacted(body.reason))
    return view_of(site, known.flight)


@router.get("/gates")
def list_gates(site: Here) -> list[Gate]:
    """Every decision that waits on a person, oldest first."""
    return open_gates(site.store)


@router.get("/flights/{flight}/gates")
def list_gates_of_flight(site: Here, known: Known) -> list[Gate]:
    return gates_at(site.store, known)


@router.post("/flights/{flight}/approve")
def approve(site: Here, person: Signed, known: Known, body: Decision) -> FlightView:
    """Refused if the work is no longer the one that was shown."""
    return _decide(site, person, known.flight, body, approved=True)


@router.post("/flights/{flight}/reject")
def reject(site: Here, person: Signed, known: Known, body: Decision) -> FlightView:
    """Needs a reason. The flight then waits to be resumed or stopped."""
    return _decide(site, person, known.flight, body, approved=False)


def _decide(site: Site, person: Person, flight: int, body: Decision, *, approved: bool) -> FlightView:
    reason = site.redacted(body.reason)
    answer_gate(site.store, flight, body.obligation, person, approved=approved, reason=reason, shown=body.shown)
    return _attended(site, flight)


def _attended(site: Site, flight: int) -> FlightView:
    site.carrier.attend(flight)
    return view_of(site, flight)
