"""What came of a person's action. It is read from the record, so a page confirms only what happened."""

from collections.abc import Sequence
from typing import NamedTuple

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from tailplane.facts.findings import Disputed
from tailplane.facts.lifecycle import Admitted, Ended, Evaluated, GateAnswered, Held, Opened, Rerun
from tailplane.facts.loop import LoopEnded
from tailplane.facts.record import Fact
from tailplane.facts.standing import awaits_mending
from tailplane.reports.standing import status_of
from tailplane.reports.view import FlightView, view_flight
from tailplane.reports.wording import WAITING_ON, Tone
from tailplane.store.home import Store
from tailplane.web.rendering import page
from tailplane.web.site import Here, Site

router = APIRouter()


class Outcome(NamedTuple):
    view: FlightView
    action: str
    result: str
    tone: Tone
    pending: bool = False
    """Whether a runner has yet to land the work or do it, so that the page must ask again."""


def confirmed(site: Site, flight: int, back: str | None = None) -> Response:
    """Let the flight go on, and send the person to a page that says what came of it."""
    site.carrier.attend(flight)
    path = (back or f"/flights/{flight}").partition("#")[0]
    return RedirectResponse(f"{path}{'&' if '?' in path else '?'}acted={flight}", 303)


@router.get("/flights/{flight}/outcome")
def outcome(request: Request, site: Here, flight: int) -> Response:
    return page(request, "outcome.html", outcome=outcome_of(site.store, flight))


def outcome_of(store: Store, flight: int) -> Outcome:
    entries = store.records.entries(flight)
    view, facts = view_flight(flight, entries), [entry.fact for entry in entries]
    action, status = _last_action(facts), status_of(view)
    if isinstance(facts[-1], Disputed):
        return Outcome(view, action, "Later flights are told.", "good")
    if status is None and not (action or view.landing):
        # "Landed" in green would pass for success, though a proof or a diagnosis may have found nothing.
        return Outcome(view, action, "It has finished.", "")
    if status is None:
        return Outcome(view, action, f"Landed. {view.landing.summary if view.landing else ''}", "good")
    if view.ending == "failed" or view.landing_failed:
        headline = "It did not land." if view.stage == "evaluated" or view.outcome == "completed" else "It failed."
        return Outcome(view, action, f"{headline} {status.reason}", "bad")
    if view.ending:
        return Outcome(view, "", status.headline, "")
    if view.waiting is None or view.waiting == "runner":
        result = "It has not landed yet." if view.stage == "evaluated" else "The work goes on."
        return Outcome(view, action, result, "busy", pending=True)
    return Outcome(view, action, f"It has not landed, and is {WAITING_ON[view.waiting].lower()}.", "warn")


def _is_judged_in(facts: Sequence[Fact]) -> bool:
    return any(isinstance(fact, Admitted | Evaluated) for fact in facts)


def _last_action(facts: Sequence[Fact]) -> str:
    for at, fact in reversed(list(enumerate(facts))):
        match fact:
            # Landing the same work again has no fact of its own, so the record does not say who asked for it.
            case Held() if awaits_mending(facts[: at + 1]) and _is_judged_in(facts[at + 1 :]):
                return "The landing was started again."
            case Disputed():
                return f"{fact.by} disputed the finding."
            case GateAnswered():
                return f"{fact.by} {'approved' if fact.approved else 'rejected'} {fact.obligation}."
            case Rerun(cause="answered"):
                return f"{fact.by} answered."
            case Rerun(cause="resumed"):
                return f"{fact.by} began a new attempt."
            case LoopEnded(outcome="completed") if fact.reason.startswith("Reported by "):
                return fact.reason
            case Ended(ending="grounded"):
                return ""
            case Opened() if fact.continues:
                return f"{fact.continues.by} ran flight {fact.continues.flight} again."
    return ""
