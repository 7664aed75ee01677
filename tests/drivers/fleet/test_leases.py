"""A fleet's leases, on the store alone."""

from contextlib import closing
from functools import partial

import pytest

from tailplane.facts.errors import LeaseLost
from tailplane.facts.fleet import Advert
from tailplane.facts.intent import Intent
from tailplane.facts.lifecycle import Opened
from tailplane.facts.loop import LoopEnded, Notice
from tailplane.flights.leases import MOST_RUNNERS_LOST, StorePort, claim_in_turn
from tailplane.rules.compose import compose
from tailplane.rules.loading.shipped import shipped_rules
from tailplane.settings import home
from tailplane.store.home import Store

RUNNER = Advert(name="one", environments=(), concurrency=1, version="0")


@pytest.fixture
def store():
    with closing((store := Store(home())).database):
        store.records.create(Opened(intent=Intent(text="Why?"), envelope=compose(shipped_rules(), None)))
        yield store


def test_a_report_whose_answer_was_lost_is_stored_once(store):
    port = StorePort(store, 1, claim_in_turn(store, 1, "pool", RUNNER, 0).generation, "pool")
    for after, fact in enumerate([Notice(text="Begun."), LoopEnded(outcome="completed")]):
        port.report(fact, after=after)
        port.report(fact, after=after)

    kinds = [entry.fact.kind for entry in store.records.entries(1)]
    assert [kinds.count(kind) for kind in ("loop.notice", "loop.outcome", "flight.ended")] == [1, 1, 1]


def test_a_flight_that_keeps_losing_runners_fails(store):
    take = partial(claim_in_turn, store, 1, "pool", RUNNER)
    assert [take(seen).generation - seen for seen in range(MOST_RUNNERS_LOST)] == [1] * MOST_RUNNERS_LOST
    assert take(MOST_RUNNERS_LOST - 1) is None, "A runner whose turn has passed displaces nobody."
    with pytest.raises(LeaseLost):
        StorePort(store, 1, MOST_RUNNERS_LOST - 1, "pool").report(Notice(text="Late."), after=0)
    assert store.records.standing(1).leased

    assert take(MOST_RUNNERS_LOST) is None
    assert store.records.standing(1).ending == "failed"
