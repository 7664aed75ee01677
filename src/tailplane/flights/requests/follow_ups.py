"""What a server may start from an ended flight: its work again, or other work on its failure."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from tailplane.code.checkout import Checkout
from tailplane.facts.changes import RulesProposed
from tailplane.facts.errors import BadInput
from tailplane.facts.intent import Intent, PinnedRepository
from tailplane.facts.lifecycle import Continued, Opened
from tailplane.facts.people import Person
from tailplane.facts.record import Fact, has_edits, newest, opening_of, was_cut_short
from tailplane.flights import steering
from tailplane.flights.intents.builds import base_commit
from tailplane.flights.intents.repairs import failure_of
from tailplane.flights.opening import envelope_of
from tailplane.flights.requests.opening import models_on_offer
from tailplane.flights.requests.repositories import offered_as
from tailplane.flights.rulebook.in_force import rules_in_force
from tailplane.reports.view import FlightView, view_flight
from tailplane.settings import NO_MODEL, Settings
from tailplane.store.home import Store

_FLIGHTS_SEARCHED = 20


def models_to_run_again(store: Store, settings: Settings, flight: int) -> list[str] | None:
    """The flight's own model first. Empty if it used none, and None if it cannot be run again."""
    # Every ended flight's page asks, and most have landed, so the index spares reading their records again.
    if store.records.standing(flight).ending == "landed":
        return None
    if _why_not_again(facts := store.records.facts(flight)):
        return None
    earlier = opening_of(facts)
    try:
        envelope = envelope_of(rules_in_force(store), earlier.envelope.kind)
    except BadInput:
        return None
    if earlier.model is None:
        return []
    others = [] if envelope.loop.model else models_on_offer(envelope, settings)
    return list(dict.fromkeys([earlier.model, *others, *([NO_MODEL] if envelope.without_model else [])]))


def run_again(
    store: Store, settings: Settings, flight: int, person: Person, model: str | None, note: str, *, fresh: bool
) -> int:
    """Open a new flight for one that failed or was stopped, with its own model unless another is named."""
    facts = store.records.facts(flight)
    if obstacle := _why_not_again(facts):
        raise BadInput(f"Flight {flight} {obstacle}, so it cannot be run again.")
    if model and model not in (models_to_run_again(store, settings, flight) or ()):
        raise BadInput(f"This server does not offer {model} for flight {flight}: choose from the models on its page.")
    return steering.continue_flight(store, flight, facts, person, note, fresh=fresh, model=model)


def _why_not_again(facts: Sequence[Fact]) -> str | None:
    if not was_cut_short(facts):
        return "has neither failed nor been stopped"
    if continued := newest(facts, Continued):
        return f"has already carried on as flight {continued.flight}"
    if (proposal := newest(facts, RulesProposed)) and not proposal.by_agent:
        return "is a rule change, with no work to do again"
    opened = opening_of(facts)
    if opened.envelope.loop.executor == "host" or (opened.running.own_job and not has_edits(facts)):
        return "was worked on by the agent or the job that opened it"
    return None


def failure_to_follow(
    store: Store, settings: Settings, flight: int, base: str | None = None
) -> tuple[Intent, PinnedRepository]:
    """The flight's build and commit. Code runs only from a checkout that the server offers."""
    earlier = store.records.opening(flight)
    checkout = _offered(settings, earlier)
    if not (checkout and earlier.repository):
        raise BadInput(f"The server has no checkout of flight {flight}'s repository, so it cannot run its code.")
    intent = failure_of(store, flight).intent
    commit = base_commit(base, checkout, earlier.repository.model_copy(update={"path": str(checkout.root)}))
    return intent.model_copy(update={"caveats": (), "base": commit or intent.base}), earlier.repository


def may_follow_up(
    store: Store, settings: Settings, flight: int, preview: Callable[[Intent, PinnedRepository], Opened]
) -> bool:
    """Whether the rules allow the previewed work to run the code of a build that this flight read."""
    earlier = store.records.opening(flight)
    # The server cannot repeat a wrapped command, and a repair has nothing after it.
    if earlier.running.own_job or earlier.envelope.repairs:
        return False
    with suppress(BadInput):
        return preview(*failure_to_follow(store, settings, flight)).envelope.runs_experiments
    return False


def other_experiments(store: Store, view: FlightView) -> Iterator[FlightView]:
    """The other flights that set out to prove or fix this one's build, on the same commit."""
    key = store.records.standing(view.flight).intent_key
    for other in store.records.recent(_FLIGHTS_SEARCHED, intent_key=key) if key else ():
        if other.flight == view.flight or other.repository != view.repository:
            continue
        # A damaged record must not take another flight's page down.
        with suppress(ValueError, LookupError):
            opened = store.records.opening(other.flight)
            commit = opened.repository.commit if opened.repository else None
            if opened.envelope.runs_experiments and commit == view.commit:
                yield view_flight(other.flight, store.records.entries(other.flight))


def _offered(settings: Settings, earlier: Opened) -> Checkout | None:
    pinned = earlier.repository
    checkout = offered_as(settings, None, pinned.name) if pinned else None
    return checkout if pinned and checkout and str(checkout.root) in (pinned.path, pinned.nearby) else None
