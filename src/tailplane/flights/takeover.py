"""Leases for the runners of a fleet, any of which may die holding one."""

from itertools import takewhile

from tailplane.facts.claim import Claim
from tailplane.facts.fleet import Advert
from tailplane.facts.lifecycle import Admitted, Ended, Released
from tailplane.facts.record import current_attempt, every
from tailplane.facts.standing import is_to_be_preserved
from tailplane.flights.leases import claim, hold_landing, release
from tailplane.store.home import Store

MOST_RUNNERS_LOST = 10
_LOST = "Its runner was lost, so another takes it over."


def claim_in_turn(store: Store, flight: int, account: str, runner: Advert, generation: int) -> Claim | None:
    """The caller has checked that it is this runner's turn, when the flight was at `generation`."""
    with store.records.locked(flight) as record:
        standing = record.standing
        is_suited = standing.environment in (None, *runner.environments)
        if standing.leased and standing.holder and standing.generation == generation and is_suited:
            facts = record.facts()
            is_landing = standing.stage == "evaluated" and not is_to_be_preserved(facts)
            # Each try at landing has a count of its own.
            since = takewhile(lambda fact: not isinstance(fact, Admitted), reversed(current_attempt(facts)))
            lost = 1 + sum(one.reason == _LOST for one in every(since, Released))
            reason = f"{lost} runners were lost while on it, so it may be what kills them: check their logs."
            if lost < MOST_RUNNERS_LOST:
                release(record, _LOST)
            elif is_landing:
                hold_landing(record, reason)
            else:
                record.append(Ended(ending="failed", reason=reason))
    return claim(store, flight, runner.name, runner.environments, account)
