import pytest

from tailplane.facts.changes import Landed, LandingFailed
from tailplane.facts.errors import BadInput, LeaseLost
from tailplane.facts.loop import Digest
from tailplane.flights import steering
from tailplane.flights.leases import claim
from tests.flights.lifecycle.scripted import (
    BLOCKED,
    COMPLETED,
    FAILED,
    FINISHED,
    IN_SCOPE,
    ME,
    PROPOSAL,
    QUESTION,
    ScriptedFlight,
    changed,
    envelope,
    exhausted,
    human,
)

CHECKS = {"finished": FINISHED, "in-scope": IN_SCOPE}
GATED = CHECKS | {"review": human()}
LANDED = Landed(summary="Opened a pull request.")


@pytest.mark.parametrize(
    ("obligations", "facts", "stands", "stopped_at"),
    [
        (CHECKS, [changed(), COMPLETED], ("ended", "landed"), None),
        (CHECKS, [QUESTION, changed("src/a"), COMPLETED], ("ended", "landed"), None),
        ({"db": human("change.manifest touches", "db/**")}, [changed(), COMPLETED], ("ended", "landed"), None),
        (GATED, [FAILED], ("ended", "failed"), None),
        ({}, [QUESTION, BLOCKED], ("evaluated", "question"), ("worked", "loops.work")),
        ({}, [exhausted()], ("evaluated", "person"), ("worked", "loops.work.budget.wall-clock")),
        ({}, [exhausted("cost")], ("evaluated", "person"), ("worked", "loops.work.budget.cost")),
        (GATED, [changed(), COMPLETED], ("evaluated", "gate"), ("evaluated", "obligations.review")),
        (GATED, [changed("README.md"), COMPLETED], ("evaluated", "person"), ("evaluated", "context.scope")),
        (GATED, [COMPLETED], ("evaluated", "halted"), ("evaluated", "obligations.in-scope")),
    ],
)
def test_what_a_report_means_for_the_flight(flight, obligations, facts, stands, stopped_at):
    worked = flight(obligations).work(PROPOSAL, *facts)

    assert (worked.stands, worked.stopped_at, worked.view.outcome) == (stands, stopped_at, facts[-1].outcome)
    assert worked.view.finding == (PROPOSAL.description if stands[1] == "landed" else None)
    assert worked.lease() is None


@pytest.mark.parametrize(("manifest", "state"), [([changed("README.md")], "violated"), ([], "unevaluable")])
def test_only_required_obligations_block(flight, manifest, state):
    worked = flight(GATED, requires=("finished",)).work(*manifest, COMPLETED)

    assert worked.stands == ("ended", "landed")
    assert worked.view.obligations == {"finished": "satisfied", "in-scope": state, "review": "awaiting"}


@pytest.mark.parametrize(
    ("report", "ending", "stopped_at"),
    [(LANDED, "landed", None), (LandingFailed(reason="Read-only token."), "failed", ("evaluated", "destinations.out"))],
)
def test_landing_is_a_second_claim(flight, report, ending, stopped_at):
    one = flight(to="pull-request")
    assert one.stands == ("ready", "runner")

    port = one.lease()
    assert (one.stands, one.claim.task, one.claim.envelope.loop.name) == (("leased", None), "work", "work")
    assert claim(one.store, one.n, "rival", []) is None

    port.report(PROPOSAL, COMPLETED)
    assert one.stands == ("evaluated", "runner")

    one.work(report)
    assert (one.claim.task, one.stands, one.stopped_at) == ("land", ("ended", ending), stopped_at)


def test_a_lease_takes_only_the_facts_of_its_task(flight):
    one = flight(CHECKS, to="pull-request")
    port = one.lease()
    with pytest.raises(BadInput, match="is to work"):
        port.report(LANDED)
    port.report(changed(), COMPLETED)

    port = one.lease()
    for fact in (changed("README.md"), PROPOSAL, COMPLETED):
        with pytest.raises(BadInput, match="is to land"):
            port.report(fact)


def test_facts_from_an_older_lease_are_refused(flight):
    one = flight()
    old = one.lease()
    steering.resume(one.store, one.n, ME, runner_is_gone=True)
    new = one.lease()

    with pytest.raises(LeaseLost):
        old.report(FAILED)
    new.report(COMPLETED)

    assert (one.stands, one.view.attempts) == (("ended", "landed"), 1)


def test_only_a_runner_that_advertises_the_environment_is_offered_the_flight(store):
    one = ScriptedFlight(store, envelope(), environment="ui")

    assert one.lease() is None
    assert (one.stands, one.stopped_at) == (("ready", "runner"), ("ready", "environments"))
    assert claim(store, one.n, "browser", ["dev", "ui"]).environment == "ui"


@pytest.mark.parametrize(
    ("handoff", "attempts", "report", "runs", "then"),
    [
        ("handoff-to-human", 3, exhausted(), 1, "person"),
        ("handoff-to-agent", 0, exhausted(), 1, "person"),
        ("handoff-to-agent", 2, exhausted(), 3, "person"),
        ("handoff-to-agent", None, exhausted(), 5, "runner"),
        ("handoff-to-agent", 2, exhausted("tokens"), 1, "person"),
        ("handoff-to-agent", 2, exhausted("cost"), 1, "person"),
        ("handoff-to-agent", 2, BLOCKED, 1, "question"),
        ("handoff-to-agent", 2, FAILED, 1, "failed"),
    ],
)
def test_only_the_wall_clock_hands_off_and_only_up_to_attempts(flight, handoff, attempts, report, runs, then):
    one, made = flight(on_exhaustion=handoff, attempts=attempts), 0
    while made < 5 and (port := one.lease()):
        port.report(report)
        made += 1

    assert (made, one.stands[1]) == (runs, then)


def test_a_new_attempt_is_handed_what_the_last_one_tried_and_is_judged_by_itself(flight):
    tried = Digest(text="Read shop/tax.py.")
    one = flight({"finished": FINISHED}, on_exhaustion="handoff-to-agent").work(PROPOSAL, tried, exhausted())

    one.work(COMPLETED)

    assert tried in one.claim.earlier
    assert (one.stands, one.view.attempts, one.view.finding) == (("ended", "landed"), 2, None)
